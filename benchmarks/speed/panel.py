"""The curve of panel sizes 1 to 30, against scikit-learn's recursive elimination on the same nested folds."""

import time
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from benchmarks.harness import Cost, Ratio
from benchmarks.quality.panel import prepared
from oncoflow.engine.panel.findings import size_curve
from oncoflow.engine.panel.nesting import panel_training
from oncoflow.engine.workers import in_this_process

_MOST = 30


def _cpu(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def _eliminate(features: np.ndarray, labels: np.ndarray) -> None:
    """A tenth of the features at a time down to thirty, and then one by one, which gives every size."""
    coarse = RFE(LogisticRegression(), n_features_to_select=_MOST, step=0.1)
    RFE(LogisticRegression(), n_features_to_select=1).fit(
        coarse.fit_transform(scale(features), labels), labels
    )


def run(large: bool, seed: int) -> Iterator[Ratio]:
    samples, genes = (500, 20_000) if large else (150, 3000)
    rng, cases = np.random.default_rng(seed), np.arange(samples) % 2
    logs = rng.normal(8, 1, (samples, genes)) + rng.normal(size=(samples, 10)) @ rng.normal(
        0, 0.2, (10, genes)
    )
    logs[:, :40] += 0.5 * cases[:, None]
    values = pd.DataFrame(logs).add_prefix("s", axis=0).add_prefix("g")
    labels = pd.Series(np.array(["normal", "tumour"])[cases], values.index)
    fitter, folds = prepared(labels, {"kind": "expression", "scale": "log", "data": values}, seed, repeats=1)
    ours = _cpu(
        lambda: size_curve(panel_training(fitter, folds, in_this_process), fitter.design, values.index)
    )

    # One outer fit and one inner one are timed. The peer repeats them in every fold, and shares none.
    outer, inner = (
        _cpu(lambda rows=rows: _eliminate(values.loc[rows].to_numpy(), labels[rows].to_numpy()))
        for rows in (folds[0].train, folds[0].inner_splits()[0][0])
    )
    theirs = (len(folds) - 1) * (outer + len(folds[0].inner) * inner)
    size = f"{samples} x {genes:,}, CPU time"
    yield Ratio(
        "Panels of 1 to 30 markers", size, "nested scikit-learn RFE", Cost(ours), Cost(theirs), target=10
    )
