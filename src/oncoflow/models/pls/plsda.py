"""PLS discriminant analysis: alone, bagged, and bagged with members chosen by swarms."""

from contextlib import nullcontext
from dataclasses import field
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from oncoflow.models.bagging.bag import Bag, in_bag_separation
from oncoflow.models.bagging.panels import swarm_panels
from oncoflow.models.bagging.swarm import SWARM_STEPS, SwarmBag
from oncoflow.models.classifier import Classifier, graded_softmax, indicators, outlier_limits, shares
from oncoflow.models.contract import Model
from oncoflow.models.parameters import (
    COUNT,
    FEATURES,
    FLAG,
    NOT_NEGATIVE,
    SHARE,
    UNSET,
    feature_count,
    grid,
    with_parameters,
)
from oncoflow.models.pls import batched
from oncoflow.models.pls.panels import score_panels
from oncoflow.storage import stored

_COMPONENT_CHOICES = 8
# The four kinds of member in a varied pool: their share of the features, and their focus.
_SHARES, _FOCUSES = (1.0, 0.3, 0.3, 0.1), (0.0, 0.0, 1.0, 1.0)
_FEWEST_FEATURES = 3
_POOL_STEPS: dict[str, list[Any]] = {"n_components": [None, 8], "focus": [None, 0.0, 1.0]}


@stored("plsda")
@with_parameters
class PLSDA(Classifier):
    """PLS regression on class indicators, equal to scikit-learn's `PLSRegression`, then a discriminant.

    Parameters
    ----------
    n_components
        None takes as many as there are classes. Those past the data's rank are dropped.
    scale
        Give the features and the indicators unit variance first.

    Attributes
    ----------
    coef_, intercept_
        The regression, as in scikit-learn: the responses are `(X - centre_) @ coef_.T + intercept_`. Two
        classes have one response, that of the second.
    vip_
        Variable importance in projection, whose mean square is 1.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = PLSDA(n_components=2).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9, model.vip_.shape
    (True, (13,))
    """

    n_components: Annotated[int | None, COUNT | UNSET] = field(default=None, kw_only=False)
    scale: Annotated[bool, FLAG] = True

    def _fit(self, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        features, self.centre_, factors = batched.standardised(values, scale=self.scale)
        targets, self.intercept_, target_factors = batched.standardised(indicators(codes), scale=self.scale)
        weights, only = np.full((1, len(codes)), 1 / len(codes)), np.arange(1)
        self.n_components_ = min(self.n_components or len(self.classes_), *values.shape)
        pool = batched.fit_pool(features, targets, weights, np.array([self.n_components_]))
        self.coef_ = pool.primal(pool.duals, only)[0] * factors / target_factors[:, None]
        responses = pool.responses / target_factors[:, None] + self.intercept_[:, None]
        (self.logit_slopes_,), (self.logit_offsets_,) = batched.discriminants(responses, codes, weights)
        self.vip_ = pool.vip(only)
        self.feature_importances_ = shares(self.vip_**2)

    def predict_response(self, X: ArrayLike) -> np.ndarray:
        """Samples x responses: the predicted class indicators, which are not probabilities."""
        return self._responses(self._values(X))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The logit of each class; of two classes, a vector of the second one's."""
        logits = self._logits(self._values(X))
        return logits[:, 0] if logits.shape[1] == 1 else logits

    def _responses(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre_) @ self.coef_.T + self.intercept_

    def _logits(self, values: np.ndarray) -> np.ndarray:
        return self._responses(values) @ self.logit_slopes_.T + self.logit_offsets_

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        return graded_softmax(self._logits(values))


class _Members(NamedTuple):
    regressions: batched.Pool
    factors: np.ndarray
    slopes: np.ndarray
    offsets: np.ndarray


@stored("bagged_plsda")
@with_parameters
class BaggedPLSDA(Bag):
    """PLS-DA models on bootstraps of patients, deciding by plurality vote.

    Parameters
    ----------
    n_estimators, random_state
        The number of members, and the seed of their draws.
    n_components
        None gives each member its own number, from 1 to 8; with K > 2 classes, from K to K + 7.
    max_features
        How many features a member draws: a count, a share (1.0 is all) or "sqrt". None gives a varied
        pool: members draw a tenth, 30% or all, and values are clipped at 2.5 standard deviations.
    focus
        A member multiplies each feature by its correlation with the classes, in its own bootstrap, to this
        power. None is 1 for half of a varied pool, and otherwise 0.
    scale
        Give the features unit variance first, once for the whole bag.
    n_jobs
        The threads of the matrix products. None leaves them as they are.

    Attributes
    ----------
    vip_
        Variable importance in projection: the root of its mean square over the members that vote.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = BaggedPLSDA(40, random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    n_estimators: Annotated[int, COUNT] = field(default=400, kw_only=False)
    n_components: Annotated[int | None, COUNT | UNSET] = None
    max_features: Annotated[float | str | None, FEATURES | UNSET] = None
    focus: Annotated[float | None, NOT_NEGATIVE | UNSET] = None
    scale: Annotated[bool, FLAG] = True
    random_state: Any = None
    n_jobs: int | None = None

    def _fit(self, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        with threadpool_limits(effective_n_jobs(self.n_jobs), "blas") if self.n_jobs else nullcontext():
            super()._fit(values, codes, patients)

    def _grow(
        self, values: np.ndarray, codes: np.ndarray, counts: np.ndarray, rng: np.random.Generator
    ) -> _Members:
        self.limits_ = outlier_limits(values) if self.max_features is None else None
        features, self.centre_, factors = batched.standardised(self._clipped(values), scale=self.scale)
        targets = batched.standardised(indicators(codes), scale=True)[0]
        weights = counts / counts.sum(axis=1, keepdims=True)
        if self.n_components is None:
            n_components = targets.shape[1] + np.arange(len(counts))[::-1] * _COMPONENT_CHOICES // len(counts)
        else:
            n_components = np.full(len(counts), self.n_components)
        subspaces = self._subspaces(features, codes, counts, rng)
        pool = batched.fit_pool(features, targets, weights, n_components, subspaces)
        return _Members(pool, factors, *batched.discriminants(pool.responses, codes, weights))

    def _subspaces(
        self, features: np.ndarray, codes: np.ndarray, counts: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray | None:
        n_members, n_features = len(counts), features.shape[1]
        if self.max_features is None:
            sizes = np.maximum(np.resize(_SHARES, n_members) * n_features, _FEWEST_FEATURES)
            sizes = np.minimum(sizes.round().astype(int), n_features)
        else:
            sizes = np.full(n_members, feature_count(self.max_features, n_features))
        is_varied = self.focus is None and self.max_features is None
        focuses = np.resize(_FOCUSES if is_varied else self.focus or 0.0, n_members)
        focused = focuses > 0
        if sizes.min() == n_features and not focused.any():
            return None
        draws = rng.random((n_members, n_features))
        subspaces = (draws <= np.take_along_axis(np.sort(draws), sizes[:, None] - 1, axis=1)).astype(float)
        relevance = subspaces[focused] * in_bag_separation(features, codes, counts[focused]) + 1e-30
        subspaces[focused] *= (relevance / relevance.max(axis=1, keepdims=True)) ** focuses[focused, None]
        return subspaces

    def _pool_probabilities(self, pool: _Members) -> np.ndarray:
        return graded_softmax((pool.slopes @ pool.regressions.responses).mT + pool.offsets[:, None])

    def _keep(self, pool: _Members, members: np.ndarray) -> None:
        regressions = pool.regressions
        self.member_coef_ = regressions.primal(pool.slopes @ regressions.duals, members)
        self.member_coef_ *= pool.factors
        self.member_intercept_ = (np.matvec(pool.slopes, regressions.intercepts) + pool.offsets)[members]
        self.vip_ = regressions.vip(members)
        self.feature_importances_ = shares(self.vip_**2)

    def _member_probabilities(self, values: np.ndarray) -> np.ndarray:
        logits = batched.times(self.member_coef_, (self._clipped(values) - self.centre_).T)
        return graded_softmax(logits.mT + self.member_intercept_[:, None])

    def _clipped(self, values: np.ndarray) -> np.ndarray:
        return values if self.limits_ is None else values.clip(*self.limits_)


@stored("psobag_plsda")
@with_parameters
class PSOBagPLSDA(SwarmBag, BaggedPLSDA):
    """The pool of `BaggedPLSDA` with the same seed, of which binary particle swarms keep the best subset.

    Parameters
    ----------
    n_estimators, n_components, max_features, focus, scale, random_state, n_jobs
        As in `BaggedPLSDA`.
    keep, diversity
        The share of the pool that is kept, and the weight of its disagreement against its accuracy.
    n_swarms, n_particles, n_iterations
        How many swarms search, each with its own weights of patients, how large they are, and how long for.

    Attributes
    ----------
    selected_
        A boolean mask of the pool.
    convergence_
        Swarms x iterations: the best fitness so far, as a gain over the whole pool.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = PSOBagPLSDA(40, keep=0.25, random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9, int(model.selected_.sum())
    (True, 10)
    """

    keep: Annotated[float, SHARE] = 0.4
    diversity: Annotated[float, NOT_NEGATIVE] = 4.0


def _vip_column(estimator: PLSDA | BaggedPLSDA) -> pd.DataFrame:
    return pd.DataFrame({"vip": estimator.vip_}, index=estimator.feature_names_in_)


# A layer's featurizer has chosen its scaling, which these leave as it is.
SINGLE_PLSDA = Model(
    build=lambda seed: PLSDA(scale=False),
    description="partial least squares discriminant analysis (PLS-DA)",
    search=grid(n_components=[1, 3, 4, 6, 10]),
    trials=6,
    panels=score_panels,
    marker_columns=_vip_column,
)
BAG_PLSDA = Model(
    build=lambda seed: BaggedPLSDA(scale=False, random_state=seed),
    description="a plurality vote of PLS-DA models on bootstraps of patients (the swarm's pool, unselected)",
    search=grid(**_POOL_STEPS),
    tuned_as="psobag_plsda",
    marker_columns=_vip_column,
)
PSOBAG_PLSDA = Model(
    build=lambda seed: PSOBagPLSDA(scale=False, random_state=seed),
    description="a plurality vote of bagged PLS-DA models, chosen by binary particle swarms for their "
    "out-of-bag accuracy and diversity",
    search=grid(**_POOL_STEPS, **SWARM_STEPS),
    trials=4,
    margin=2.0,
    panels=swarm_panels,
    marker_columns=_vip_column,
)
