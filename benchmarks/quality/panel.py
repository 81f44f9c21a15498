"""Ten markers on eight real cohorts, beside the usual ways of picking them, on the same folds."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_selection import RFE
from sklearn.linear_model import ElasticNet, LogisticRegression, lars_path
from sklearn.metrics import roc_auc_score

from benchmarks.harness import real_data
from oncoflow.config.study import Study
from oncoflow.engine.fits import Fitter
from oncoflow.engine.panel.nesting import validate_panel
from oncoflow.engine.store import MemoryStore
from oncoflow.engine.training import study_folds
from oncoflow.engine.workers import in_this_process
from oncoflow.ingest.join import read_cohort
from oncoflow.statistics.folds import Fold

SIZE = 10
_LOGS = {"kind": "expression", "scale": "log"}
COHORTS = {
    "breast_er/duke_u95": _LOGS,
    "breast_er/unc_agilent": _LOGS,
    "crc_faecal_metabolome/yachida_cems": {"kind": "table", "transform": "log"},
    "methyl_gbm_27k_450k/gbm_27k": {"kind": "methylation"},
    "ovarian_histotype/gse51088": _LOGS,
    "mirna_brca_lumab/hiseq": {"kind": "isomir"},
    "mirna_kirc_grade/ga": {"kind": "isomir"},
    "mirna_lung_histology/ga": {"kind": "isomir"},
}


def prepared(labels: pd.Series, layer: dict[str, Any], seed: int, repeats: int) -> tuple[Fitter, list[Fold]]:
    """A study of one layer with a panel, and its folds."""
    sheet = labels.rename("label").rename_axis("sample").reset_index()
    given = {
        "samples": {"data": sheet, "id": "sample", "label": "label", "positive": max(labels)},
        "layers": {"x": layer},
        "panel": {"size": SIZE},
        "evaluation": {"folds": 5, "repeats": repeats},
    }
    study = Study.checked(given, where="benchmark")
    cohort = read_cohort(study.samples, study.layers)
    fitter = Fitter(MemoryStore(cohort.layers), cohort.design, study.without_data(), seed)
    return fitter, study_folds(study, cohort, seed)


def _ridge() -> LogisticRegression:
    return LogisticRegression(C=0.1, class_weight="balanced", max_iter=500)


def _lasso(features: np.ndarray, cases: np.ndarray) -> np.ndarray:
    path = lars_path(features - features.mean(axis=0), cases - cases.mean(), method="lasso", max_iter=25)[2]
    return np.flatnonzero(path[:, np.flatnonzero(np.count_nonzero(path, axis=0) <= SIZE)[-1]])


def _elastic_net(features: np.ndarray, cases: np.ndarray) -> np.ndarray:
    centred = cases - cases.mean()
    net = ElasticNet(2 * np.abs(centred @ features).max() / len(cases), l1_ratio=0.5, warm_start=True)
    while np.count_nonzero(net.fit(features, centred).coef_) < SIZE:
        net.alpha *= 0.93
    return np.argsort(-np.abs(net.coef_))[:SIZE]


def _elimination(features: np.ndarray, cases: np.ndarray) -> np.ndarray:
    kept = np.arange(features.shape[1])
    for size, step in [(1000, 0.3), (100, 0.2), (SIZE, 5)]:
        if size < len(kept):
            kept = kept[
                RFE(_ridge(), n_features_to_select=size, step=step).fit(features[:, kept], cases).support_
            ]
    return kept


def _stability(features: np.ndarray, cases: np.ndarray) -> np.ndarray:
    rng = np.random.default_rng(0)
    halves = [rng.permutation(len(cases))[: len(cases) // 2] for _ in range(30)]
    picks = np.concatenate([_lasso(features[half], cases[half]) for half in halves])
    return np.argsort(-np.bincount(picks), kind="stable")[:SIZE]


# Each one's features are refitted by a ridge logistic regression.
PEERS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "lasso": _lasso,
    "elastic net": _elastic_net,
    "recursive elimination": _elimination,
    "stability selection": _stability,
    "all features": lambda features, _: np.arange(features.shape[1]),
}


def fold_aucs(name: str, options: dict[str, Any], seed: int) -> pd.DataFrame:
    folder = real_data() / "across"
    labels = pd.read_csv(folder / f"{name}_samples.csv", index_col=0)["label"].dropna()
    fitter, folds = prepared(labels, options | {"path": folder / f"{name}.csv.gz"}, seed, repeats=2)
    values, cases = fitter.store.layer("x").values, fitter.design.labels.cat.codes.astype(float)
    if options["kind"] in ("isomir", "table"):
        values = np.log2(values + 1)
    rows = []
    for fold, own in zip(folds[:-1], validate_panel(fitter, folds[:-1], in_this_process), strict=True):
        seen = values.loc[fold.train]
        scaled = ((values - seen.mean()) / seen.std()).loc[:, seen.std() > 0].fillna(0)
        train, test = (scaled.loc[part].to_numpy(dtype=float) for part in (fold.train, fold.test))
        scores = {"panel": own.loc[fold.test, f"p_{max(labels)}"]}
        for peer, pick in PEERS.items():
            kept = pick(train, cases[fold.train].to_numpy())
            scores[peer] = _ridge().fit(train[:, kept], cases[fold.train]).decision_function(test[:, kept])
        rows.append({method: roc_auc_score(cases[fold.test], score) for method, score in scores.items()})
    return pd.DataFrame(rows)


def main(seed: int = 0) -> None:
    means = pd.DataFrame({name: fold_aucs(name, options, seed).mean() for name, options in COHORTS.items()})
    print(means.assign(mean=means.mean(axis=1)).T.round(3).to_string())


if __name__ == "__main__":
    main()
