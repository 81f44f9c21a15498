"""Single, bagged and swarm-selected models on real cohorts, with their spread over splits.

A uniform pool has one kind of member. "By the cohort" is the uniform pool with the best out-of-bag AUC in
each training part. `--selection` leaves out the rivals that are no pools.

    python -m benchmarks.quality.bagging [--selection] [--splits N] [COHORT...]
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import BaggingClassifier
from sklearn.metrics import roc_auc_score

from benchmarks.harness import real_data
from benchmarks.holdout import catalogued, print_aucs, scored, tuned_pls
from benchmarks.metabolomics import COHORTS, Split, Task, task
from benchmarks.quality.sites import cohorts
from oncoflow import BaggedPLSDA, BaggedTrees
from oncoflow.cohort import Design
from oncoflow.config.study import Study, View
from oncoflow.engine.fits import Fitter
from oncoflow.engine.store import MemoryStore
from oncoflow.engine.tuning import tune
from oncoflow.models.classifier import outlier_limits
from oncoflow.models.resampling import dealt_folds
from oncoflow.statistics.folds import Fold

# No default was chosen on these. They are `table` layers of their most variable features.
KEPT_ASIDE = {
    "sinha_metabolon": "crc_faecal_metabolome",
    "unc_agilent": "breast_er",
    "pooled_melanoma": "icb_response",
    "hiseq": "mirna_brca_lumab",
    "gbm_27k": "methyl_gbm_27k_450k",
    "gse51088": "ovarian_histotype",
    "japan": "crc_msi",
}
_MOST_FEATURES = 500


class _OutOfBag:
    """Makes a bag record its out-of-bag AUC."""

    def _choose(
        self, pool: Any, codes: np.ndarray, patients: np.ndarray, counts: np.ndarray, rng: Any
    ) -> Any:
        risks = self._pool_probabilities(pool)[..., 1]
        self.out_of_bag_auc_ = roc_auc_score(codes, np.average(risks, axis=0, weights=counts == 0))
        return np.arange(self.n_estimators)


class _Trees(_OutOfBag, BaggedTrees):
    pass


class _PLS(_OutOfBag, BaggedPLSDA):
    pass


class _ClippedPLS(_PLS):
    """Clipped as the varied pool is, so that selection gets no credit for that."""

    def _clipped(self, values: np.ndarray) -> np.ndarray:
        if self.limits_ is None:
            self.limits_ = outlier_limits(values)
        return super()._clipped(values)


UNIFORM = {
    "ct": {"pairs": _Trees(oblique=0), "discriminants": _Trees(oblique=1)},
    "plsda": {
        "all features, unclipped": _PLS(max_features=1.0, scale=False),
        "all features": _ClippedPLS(max_features=1.0, scale=False),
        "all features, 8 components": _ClippedPLS(max_features=1.0, n_components=8, scale=False),
        "30%": _ClippedPLS(max_features=0.3, scale=False),
        "30%, focused": _ClippedPLS(max_features=0.3, focus=1.0, scale=False),
        "10%, focused": _ClippedPLS(max_features=0.1, focus=1.0, scale=False),
    },
}


@dataclass(frozen=True)
class _OnFeatures(Fitter):
    """Fits models on features that are ready."""

    ready: pd.DataFrame = field(default_factory=pd.DataFrame)

    def fit_layer(self, layer: str, train: pd.Index) -> str:
        return " ".join(train)

    def features(self, view: View, train: pd.Index) -> pd.DataFrame:
        return self.ready


def _tuned(name: str, split: Split, seed: int) -> dict[str, Any]:
    """The parameters that a study's own search chooses, on four folds of the training part."""
    features = pd.DataFrame(split.train).rename(index=str, columns=str)
    samples, codes = features.index, split.train_cases.astype(int)
    labels = pd.Series(codes, samples).astype(str).astype("category")
    sheet = {"data": labels.reset_index(name="label"), "id": "index", "label": "label"}
    settings = {"samples": sheet, "layers": {"x": {"kind": "table", "data": features}}, "models": [name]}
    study, design = Study.checked(settings, where=name), Design(labels, samples.to_series(), features[[]])
    folds = dealt_folds(codes, np.arange(len(codes)), 4, np.random.default_rng(seed))
    fold = Fold(0, "0", samples, samples[:0], [samples[folds == part] for part in range(4)])
    return tune(
        _OnFeatures(MemoryStore({}), design, study, seed, ready=features), name, study.views()[0], fold
    )[0]


def _scores(learner: str, split: Split, seed: int) -> Iterator[tuple[str, np.ndarray]]:
    """Of the uniform pools, the varied one, and the selection from it."""
    rivals = []
    for kind, bag in UNIFORM[learner].items():
        risks = scored(lambda seed, bag=bag: bag.set_params(random_state=seed))(split, seed)
        rivals.append((bag.out_of_bag_auc_, risks))
        yield f"bag_{learner}, {kind}", risks
    yield f"bag_{learner}, by the cohort", max(rivals, key=lambda rival: rival[0])[1]
    yield f"bag_{learner}", catalogued(f"bag_{learner}")(split, seed)
    name = f"psobag_{learner}"
    yield f"{name}, untuned", (untuned := catalogued(name)(split, seed))
    parameters = _tuned(name, split, seed)
    yield name, catalogued(name, **parameters)(split, seed) if parameters else untuned


def _task(name: str) -> Task:
    if name not in KEPT_ASIDE:
        return task(real_data(), name)
    values, labels = cohorts(KEPT_ASIDE[name])[name]
    return Task(values[values.var().nlargest(_MOST_FEATURES).index], labels == max(labels), {"kind": "table"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="*", default=[*COHORTS, *KEPT_ASIDE])
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--selection", action="store_true")
    arguments = parser.parse_args()
    others = {
        "ct": catalogued("ct"),
        "scikit-learn bagged trees": scored(
            lambda seed: BaggingClassifier(n_estimators=200, random_state=seed)
        ),
        "tuned PLS-DA": tuned_pls,
    }
    rows = {}
    for cohort in arguments.cohorts:
        for seed, split in enumerate(_task(cohort).splits(range(arguments.splits))):
            scores = (
                {} if arguments.selection else {name: score(split, seed) for name, score in others.items()}
            )
            scores |= dict(pair for learner in UNIFORM for pair in _scores(learner, split, seed))
            rows[cohort, seed] = {
                name: roc_auc_score(split.test_cases, risks) for name, risks in scores.items()
            }
    aucs = pd.DataFrame.from_dict(rows, orient="index")
    learners = {name: "plsda" if "pls" in name.lower() else "ct" for name in aucs}
    print_aucs(aucs, [(f"psobag_{own}", name) for name, own in learners.items() if name != f"psobag_{own}"])


if __name__ == "__main__":
    main()
