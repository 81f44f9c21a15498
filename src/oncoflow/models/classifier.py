"""The base of the classifiers: it checks the input, and a subclass does only the mathematics."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import infer_dtype
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import (
    assert_all_finite,
    check_array,
    check_consistent_length,
    check_random_state,
    column_or_1d,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from oncoflow.errors import InputError, some
from oncoflow.models.parameters import check_parameters


class Classifier(ClassifierMixin, BaseEstimator, ABC):
    """A scikit-learn classifier whose fitted state is plain arrays. Named columns are matched by name."""

    feature_importances_: np.ndarray

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from samples x features. `groups` names each sample's patient, who is resampled whole."""
        check_parameters(self)
        values = self._values(X, reset=True)
        self.classes_, codes = _encoded(y)
        patients = np.arange(len(values)) if groups is None else pd.factorize(column_or_1d(groups))[0]
        check_consistent_length(values, codes, patients)
        if (patients < 0).any():
            raise InputError(f"groups has no patient in row {patients.argmin()}. Name one for every sample.")
        self._fit(values, codes, patients)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Samples x `classes_`, as if the classes were equally common, and never exactly 0 or 1."""
        return self._probabilities(self._values(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class of each sample."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    @abstractmethod
    def _fit(self, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        """Learn from finite float64 values. Classes and patients are numbered from 0."""

    @abstractmethod
    def _probabilities(self, values: np.ndarray) -> np.ndarray: ...

    def _values(self, X: Any, *, reset: bool = False) -> np.ndarray:
        if not reset:
            check_is_fitted(self)
        named = isinstance(X, pd.DataFrame) and X.columns.inferred_type == "string" and X.columns.is_unique
        if not named or not (reset or hasattr(self, "feature_names_in_")):
            return validate_data(self, X, reset=reset, dtype=np.float64, order="C")
        # scikit-learn inspects a frame column by column, which takes longer than most of these fits.
        names = X.columns.to_numpy(dtype=object)
        if reset:
            self.feature_names_in_, self.n_features_in_ = names, len(names)
        elif not np.array_equal(names, self.feature_names_in_):
            if len(missing := pd.Index(self.feature_names_in_).difference(X.columns)):
                raise InputError(f"The model needs the features {some(missing)}. Add those columns.")
            X = X[self.feature_names_in_]
        return check_array(X.to_numpy(), dtype=np.float64, order="C", estimator=self, input_name="X")


def _encoded(y: Any) -> tuple[np.ndarray, np.ndarray]:
    labels = column_or_1d(y, warn=True)
    if pd.isna(labels).any():
        raise InputError("y contains NaN. Leave out the samples that have no label.")
    if infer_dtype(labels) not in ("string", "integer", "boolean"):
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"The labels hold only one class, {some(classes)}. A classifier needs two or more.")
    return classes, codes


def generator(random_state: Any) -> np.random.Generator:
    """A generator from anything that scikit-learn takes as a `random_state`."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def balancing_weights(codes: np.ndarray) -> np.ndarray:
    """Sample weights with a mean of 1 that give every class the same total."""
    sizes = np.bincount(codes)
    return (len(codes) / len(sizes) / sizes)[codes]


def class_separation(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The share of each feature's variance that lies between the classes."""
    sizes, centred = np.bincount(codes), values - values.mean(axis=0)
    between = (1 / sizes) @ (np.eye(len(sizes))[codes].T @ centred) ** 2
    return between / np.where(np.ptp(values, axis=0) > 0, np.einsum("ij,ij->j", centred, centred), np.inf)


def outlier_limits(values: np.ndarray) -> np.ndarray:
    """2 x features: the mean less and plus 2.5 standard deviations, to which robust models clip."""
    return values.mean(axis=0) + np.array([[-2.5], [2.5]]) * values.std(axis=0)


def indicators(codes: np.ndarray) -> np.ndarray:
    """A 0/1 column for each class; of two classes, for the second alone."""
    columns = np.eye(codes.max() + 1)[codes]
    return columns[:, 1:].copy() if columns.shape[1] == 2 else columns


def graded_softmax(logits: np.ndarray) -> np.ndarray:
    """Probabilities along the last axis; a single logit is that of the second of two classes.

    Odds past e^20 grow only slowly, so that the surest samples keep their order and none rounds to 1.
    """
    if logits.shape[-1] == 1:
        logits = np.concatenate([np.zeros_like(logits), logits], axis=-1)
    gaps = logits.max(axis=-1, keepdims=True) - logits
    far = gaps > 20
    gaps[far] = np.minimum(20 + np.log1p(gaps[far] - 20), 35)
    odds = np.exp(-gaps)
    return odds / odds.sum(axis=-1, keepdims=True)


def shares(amounts: np.ndarray) -> np.ndarray:
    """Non-negative amounts scaled to a sum of 1, unless all are 0."""
    return amounts / (amounts.sum() or 1)
