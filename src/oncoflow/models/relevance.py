"""Kernel ridge regression that learns how strong a cohort's signal is, and how few features carry it.

Both are estimated by empirical Bayes from one linear mixed model, so they cost no inner folds.
"""

from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp, softmax

from oncoflow.models.classifier import Classifier, indicators
from oncoflow.models.linear.svm import KernelRidge
from oncoflow.models.parameters import with_parameters
from oncoflow.storage import stored

_QUANTILES = np.linspace(0.01, 0.99, 9)
_NOISE_RATIOS = np.geomspace(0.02, 20, 16)
# The variances that an effect may have, in units of its squared standard error.
_EFFECT_VARIANCES = np.array([0, 0.5, 1, 2, 4, 8, 16, 32, 64, 128])
# The prior on those variances favours small ones, and counts as ten features.
_PRIOR_FEATURES = 10 * softmax(-1.5 * np.log1p(_EFFECT_VARIANCES))
# The prior log odds that weighting features by their reliability helps. In real cohorts it mostly does.
_ODDS_OF_RELIABILITY = 1.0
# The kernel is nearly linear, unless the evidence for a curved boundary overcomes these log odds.
_GENTLE, _CURVED, _ODDS_AGAINST_CURVES = 0.25, 1.0, 2.0
# Weights that were estimated on the same samples fit them too well, so the penalty is raised.
_PENALTY_PER_NOISE = 1.25
# Estimating takes cubic time, and more samples than this hardly change the result.
_MOST_WITNESSES = 800


@stored("relevance_ridge")
@with_parameters
class RelevanceRidge(Classifier):
    """Each feature is averaged with its rank, and weighted by its likely effect and by its reliability.

    With `profiles`, each sample is first standardised across its features, which cancels its overall level.
    """

    profiles: bool = False

    def _fit(self, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        self.centre_, self.unit_ = values.mean(axis=0), values.std(axis=0).mean() or 1.0
        self.knots_ = np.quantile(values, _QUANTILES, axis=0).astype(np.float32)
        points = self._points(values)
        rows = _witnesses(codes, patients)
        self.factors_, best = weigh_features(points[rows], codes[rows])
        self.evidence_ = best.evidence
        # The noise is a ratio to the variance that the kernel explains.
        penalty = _PENALTY_PER_NOISE * best.noise * -np.expm1(-2 * best.gamma)
        self.machine_ = KernelRidge(C=float(1 / penalty), gamma=best.gamma).fit(points * self.factors_, codes)
        self.feature_importances_ = self.machine_.feature_importances_

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        return self.machine_.predict_proba(self._points(values) * self.factors_)

    def _points(self, values: np.ndarray) -> np.ndarray:
        points = (values - self.centre_) / self.unit_ + _rank_scores(values, self.knots_)
        if self.profiles:
            points -= points.mean(axis=1, keepdims=True)
            points /= points.std(axis=1, keepdims=True) + 1e-9
        return points


def _witnesses(codes: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """The rows that the weights are estimated on. Large classes are the first to be thinned.

    A patient counts once in a class, since repeated samples would pass for a signal without noise.
    """
    rows = np.random.default_rng(0).permutation(np.unique([patients, codes], axis=1, return_index=True)[1])
    turns = pd.Series(rows).groupby(codes[rows]).cumcount()
    return rows[np.argsort(turns.to_numpy(), kind="stable")[:_MOST_WITNESSES]]


def _rank_scores(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Ranks among the training values, interpolated between their quantiles, with a variance of about 1."""
    values, scores = values.astype(np.float32), np.zeros(values.shape, np.float32)
    # Tied quantiles get a ramp, not a step, so that rounding cannot move a rank.
    least = np.float32(0.01) * (knots[-1] - knots[0])
    for low, high in pairwise(knots):
        width = np.maximum(high - low, least)
        scores += ((values - (low + high) / 2) / np.where(width > 0, width, np.inf)).clip(-0.5, 0.5)
    return scores * (12**0.5 / (len(knots) - 1))


class MixedModel(NamedTuple):
    """A model whose random effects have a kernel for their covariance, along that kernel's principal axes.

    `noise` is the ratio of noise to signal, and `evidence` the log marginal likelihood, less a constant.
    `gamma` is that of the Gaussian kernel which stands for it.
    """

    axes: np.ndarray
    variances: np.ndarray
    noise: float
    evidence: float
    gamma: float

    @classmethod
    def of(cls, kernel: np.ndarray, targets: np.ndarray, gamma: float = _GENTLE) -> "MixedModel":
        """The noise is its posterior geometric mean, under a standard log-normal prior."""
        centred = kernel - kernel.mean(axis=0) - kernel.mean(axis=1, keepdims=True) + kernel.mean()
        # The constant makes the intercept's axis the first, whatever the rank.
        variances, axes = np.linalg.eigh(centred - 1)
        variances, axes = variances[1:].clip(0), axes[:, 1:]
        variances /= variances.mean() or 1
        totals, logs = variances + _NOISE_RATIOS[:, None], np.log(_NOISE_RATIOS)
        misfit = np.sum(_squares(targets.T @ axes) / totals, axis=1)
        deviance = targets.shape[1] * (np.log(totals).sum(axis=1) + len(variances) * np.log(misfit))
        posterior = -(deviance + logs**2) / 2
        noise = np.exp(softmax(posterior) @ logs)
        return cls(axes, variances, float(noise), float(logsumexp(posterior)), gamma)


def weigh_features(values: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, MixedModel]:
    """A factor for each feature, and the likeliest of three models whose kernels did not see the classes."""
    values, targets = values - values.mean(axis=0), indicators(codes)
    targets = (targets - targets.mean(axis=0)) / targets.std(axis=0)
    products = values @ values.T
    plain, lengths = MixedModel.of(products, targets), products.diagonal()
    features = plain.axes.T @ values

    # Whitening by the model's covariance tests each feature beside all the others.
    whitening = (plain.variances + plain.noise)[:, None] ** -0.5
    white_features, white_targets = features * whitening, plain.axes.T @ targets * whitening
    white_targets /= np.sqrt(_squares(white_targets) / len(white_targets))
    chi_squares = _squares(white_targets.T @ white_features) / _squares(white_features)
    real = _real_shares(chi_squares / targets.shape[1], targets.shape[1])

    # A feature that moves with no other is often mere noise. The evidence says whether that holds here.
    leading = max(min(len(values) // 4, values.shape[1] // 2), 1)
    reliability = (_squares(features[-leading:], 0) / _squares(features)) ** 2 + 1e-12
    reliability /= reliability.mean()
    weighted = MixedModel.of(values * reliability @ values.T, targets)
    belief = expit(weighted.evidence - plain.evidence + _ODDS_OF_RELIABILITY)
    reliability += real * (1 - reliability).clip(0)
    # The prior variance under which ridge regression would keep just that share of an effect.
    weights = real / (1 - real) * (belief * reliability + 1 - belief)

    distances = (lengths + lengths[:, None] - 2 * products) / (lengths.mean() or 1)
    curved = MixedModel.of(np.exp(-_CURVED * distances), targets, _CURVED)
    best = max(plain, weighted, key=attrgetter("evidence"))
    return np.sqrt(weights), curved if curved.evidence > best.evidence + _ODDS_AGAINST_CURVES else best


def _squares(matrix: np.ndarray, least: float = 1e-12) -> np.ndarray:
    return np.einsum("ij,ij->j", matrix, matrix) + least


def _real_shares(mean_squares: np.ndarray, freedom: int) -> np.ndarray:
    """The share of each feature's observed effect that is expected to be real.

    The prior is a mixture of normal distributions that is fitted to all the features (Stephens 2017).
    """
    totals = 1 + _EFFECT_VARIANCES
    likelihoods = softmax(-freedom / 2 * (np.log(totals) + mean_squares[:, None] / totals), axis=1)
    counts = _PRIOR_FEATURES
    for _ in range(25):
        memberships = likelihoods * counts / (likelihoods @ counts)[:, None]
        counts = memberships.sum(axis=0) + _PRIOR_FEATURES
    return memberships @ (_EFFECT_VARIANCES / totals)
