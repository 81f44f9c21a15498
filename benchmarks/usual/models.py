"""Each model from scikit-learn, pyswarms or torch, with as many members or epochs as oncoflow's has."""

from typing import Any

import numpy as np
import optuna
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import BaggingClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier


class _PLSDA(ClassifierMixin, BaseEstimator):
    def __init__(self, n_components: int = 2) -> None:
        self.n_components = n_components

    def fit(self, features: np.ndarray, labels: np.ndarray) -> "_PLSDA":
        self.classes_ = np.unique(labels)
        self.pls_ = PLSRegression(self.n_components, scale=False).fit(features, labels == self.classes_[1])
        return self

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        positive = expit(4 * (self.pls_.predict(features) - 0.5))
        return np.c_[1 - positive, positive]

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(features).argmax(axis=1)]


class _SwarmBag(ClassifierMixin, BaseEstimator):
    """The members that a binary swarm finds most accurate and diverse, out of bag."""

    def __init__(self, bag: BaggingClassifier) -> None:
        self.bag = bag

    def fit(self, features: np.ndarray, labels: np.ndarray) -> "_SwarmBag":
        from pyswarms.discrete import BinaryPSO

        self.classes_ = self.bag.fit(features, labels).classes_
        right = self._votes(features) == (labels == self.classes_[1])
        unseen = np.array([~np.isin(np.arange(len(labels)), drawn) for drawn in self.bag.estimators_samples_])

        def cost(subsets: np.ndarray) -> np.ndarray:
            share = (subsets @ (right & unseen)) / np.maximum(subsets @ unseen, 1)
            return -(share > 0.5).mean(axis=1) - 0.5 * (share * (1 - share)).mean(axis=1)

        options = {"c1": 2, "c2": 2, "w": 1, "k": 16, "p": 2}
        self.selected_ = BinaryPSO(16, len(right), options, velocity_clamp=(-4, 4)).optimize(
            cost, 20, verbose=False
        )[1]
        return self

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        positive = self._votes(features)[self.selected_ == 1].mean(axis=0)
        return np.c_[1 - positive, positive]

    def _votes(self, features: np.ndarray) -> np.ndarray:
        members = zip(self.bag.estimators_, self.bag.estimators_features_, strict=True)
        return np.array([member.predict(features[:, columns]) == 1 for member, columns in members])


class _CNN(ClassifierMixin, BaseEstimator):
    """One network, or with `tree` one for each halving of the classes."""

    def __init__(self, settings: dict[str, Any], tree: bool, max_epochs: int) -> None:
        self.max_epochs = max_epochs
        self.settings = settings
        self.tree = tree

    def fit(self, features: pd.DataFrame, labels: np.ndarray) -> "_CNN":
        from benchmarks.usual.cnn import usual_cnn

        self.classes_, self.nodes_ = np.unique(labels), []
        pending = [self.classes_]
        while pending:
            classes = pending.pop()
            sides = np.array_split(classes, 2 if self.tree else len(classes))
            rows = np.isin(labels, classes)
            side = np.argmax([np.isin(labels[rows], one) for one in sides], axis=0)
            trial = optuna.trial.FixedTrial(self.settings)
            predict = usual_cnn(trial, features[rows], side, np.arange(rows.sum()), self.max_epochs)
            self.nodes_.append((sides, predict))
            pending += [one for one in sides if len(one) > 1]
        return self

    def predict_proba(self, features: pd.DataFrame) -> np.ndarray:
        probabilities = np.ones((len(features), len(self.classes_)))
        for sides, predict in self.nodes_:
            for classes, column in zip(sides, predict(features).T, strict=True):
                probabilities[:, np.isin(self.classes_, classes)] *= column[:, None]
        return probabilities


def build(name: str, trial: Any, size: int | None) -> Any:
    """`size` is a pool's members, or the most epochs of a network."""
    match name:
        case "logistic":
            return LogisticRegression(
                C=trial.suggest_float("C", 1e-3, 10, log=True), class_weight="balanced", max_iter=1000
            )
        case "svm":
            return SVC(
                C=trial.suggest_float("C", 0.1, 30, log=True), class_weight="balanced", probability=True
            )
        case "forest":
            leaf = trial.suggest_int("min_samples_leaf", 1, 5)
            return RandomForestClassifier(size, min_samples_leaf=leaf, class_weight="balanced")
        case "boosting":
            depth = trial.suggest_int("max_depth", 2, 4)
            return GradientBoostingClassifier(
                n_estimators=size, max_depth=depth, subsample=0.6, max_features="sqrt"
            )
        case "ct":
            return DecisionTreeClassifier(min_samples_leaf=trial.suggest_int("min_samples_leaf", 1, 10))
        case "plsda":
            return _PLSDA(trial.suggest_int("n_components", 1, 6))
        case "bag_ct" | "bag_plsda":
            return BaggingClassifier(build(name.removeprefix("bag_"), trial, None), size, max_features=0.2)
        case "psobag_ct" | "psobag_plsda":
            return _SwarmBag(build(name.removeprefix("pso"), trial, size))
    settings = {
        "channels": trial.suggest_categorical("channels", [4, 8]),
        "height": trial.suggest_categorical("height", [3, 5]),
        "dropout": trial.suggest_float("dropout", 0.1, 0.5),
        "rate": trial.suggest_float("rate", 3e-4, 3e-3, log=True),
    }
    return _CNN(settings, tree=name == "cnn_tree", max_epochs=size)
