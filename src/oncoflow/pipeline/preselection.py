"""Catching a study whose features were picked from an earlier run's markers, on the same samples.

Its folds cannot undo that choice, so its figures are too good. Each run leaves a note of its leading markers
in the workspace, which later runs are compared with.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import hypergeom
from sklearn.metrics import adjusted_mutual_info_score

from oncoflow import storage
from oncoflow.audit.findings import Finding
from oncoflow.audit.study import PRESELECTED
from oncoflow.cohort import Cohort, Layer
from oncoflow.config.study import Study
from oncoflow.engine.evaluation import EvaluatedStudy
from oncoflow.errors import counted
from oncoflow.files import fingerprint, replacing
from oncoflow.pipeline.digests import sample_digests
from oncoflow.pipeline.workspace import Workspace

_LEADERS = 500
_CHANCE = 1e-3
# One or two required markers are as likely to come from the literature.
_FEWEST_REQUIRED = 3
_SAME_VALUES, _SAME_OUTCOME = 0.9, 0.1


@storage.stored("leading_markers")
@dataclass(frozen=True)
class _Note:
    """One layer of one run. `ranks` is each leader's best place in any order that the results offer."""

    study: str
    choice: str
    features: int
    ranks: pd.Series
    values: pd.DataFrame
    labels: pd.Series


def note_markers(workspace: Workspace, evaluated: EvaluatedStudy) -> None:
    folder, cohort = workspace.private / "markers", evaluated.cohort
    for name in evaluated.study.layers_in_use():
        values, choice = cohort.training_layer(name).values, _choice(evaluated.study, cohort.layers[name])
        ranks = _ranks(evaluated, name)
        ranks = ranks[ranks.index.isin(values.columns)]
        labels = cohort.design.labels.loc[values.index].astype(object)
        key = fingerprint(choice, ranks.to_dict(), labels.to_dict())
        if not any(folder.glob(f"*.{key}.zip")):
            leaders = values[ranks.index].astype(np.float32)
            # The number keeps the notes in order, wherever the workspace is copied.
            with replacing(folder / f"{len(list(folder.glob('*.zip'))):06}.{key}.zip") as draft:
                storage.save(_Note(evaluated.name, choice, values.shape[1], ranks, leaders, labels), draft)


def preselection(workspace: Workspace, study: Study, cohort: Cohort) -> list[Finding]:
    """A warning for each layer whose features, or whose required markers, an earlier run picked."""
    notes = [storage.load(path) for path in sorted((workspace.private / "markers").glob("[0-9]*.zip"))]
    return [finding for name in study.layers_in_use() for finding in _in_layer(name, study, cohort, notes)]


def _in_layer(name: str, study: Study, cohort: Cohort, notes: list[_Note]) -> Iterator[Finding]:
    layer, choice = cohort.layers[name], _choice(study, cohort.layers[name])
    lists = {f"features of layer {name!r}": layer.values.columns}
    if len(required := _required(study, layer)) >= _FEWEST_REQUIRED:
        lists[f"markers that the panel requires of layer {name!r}"] = required
    for note in notes:
        # Features that were studied before a run cannot have come from it.
        if note.choice == choice:
            return
        for what, features in lists.items():
            if (picked := _picked(features, note)) and (shared := _shared_samples(cohort, layer, note)):
                message = (
                    f"Of the {len(features):,} {what}, {picked:,} were leading markers in an earlier run of "
                    f"{note.study!r}, which learned from {counted(shared, 'sample')} of this study. If they "
                    "were picked from its results, the figures here are too high. Give all features with "
                    "`panel: {size: N}`, which picks inside the folds, or judge these on other patients."
                )
                yield Finding(PRESELECTED, "warning", message, about=name)
                return


def _required(study: Study, layer: Layer) -> pd.Index:
    given = study.panel.require if study.panel else ()
    names = [*given, *(name.partition(".")[2] for name in given)]
    known = layer.values.columns.isin(names)
    if layer.annotation is not None and "name" in layer.annotation:
        known |= layer.annotation["name"].reindex(layer.values.columns).isin(names).to_numpy()
    return layer.values.columns[known]


def _choice(study: Study, layer: Layer) -> str:
    return fingerprint(sorted(layer.values.columns), sorted(_required(study, layer)))


def _ranks(evaluated: EvaluatedStudy, layer: str) -> pd.Series:
    markers, panel = (table[table["layer"] == layer] for table in (evaluated.markers, evaluated.panel))
    keys = [markers["q_value"], -markers["importance"], -markers["effect"].abs()]
    orders = [markers["marker"], panel["marker"][panel["role"] == "marker"]]
    orders += [markers["marker"][key.dropna().sort_values(kind="stable").index] for key in keys]
    places = [pd.Series(np.arange(len(top)), top) for top in (order.unique()[:_LEADERS] for order in orders)]
    ranks = pd.concat([own for own in places if len(own)] or places[:1]).groupby(level=0).min()
    return ranks[~ranks.index.isin(_required(evaluated.study, evaluated.cohort.layers[layer]))]


def _picked(features: pd.Index, note: _Note) -> int:
    """How many of the features led that run, if that is most of them and more than chance would give."""
    if 2 * len(features) > note.features:
        return 0
    for depth in (len(features), 2 * len(features), 5 * len(features)):
        leaders = note.ranks.index[note.ranks < depth]
        count = int(features.isin(leaders).sum())
        chance = hypergeom.sf(count - 1, note.features, len(leaders), len(features))
        if 2 * count >= len(features) and chance <= _CHANCE:
            return count
    return 0


def _shared_samples(cohort: Cohort, layer: Layer, note: _Note) -> int:
    """Those with that run's values under any id, or with its ids and like values, if the outcome is alike."""
    features = note.values.columns.intersection(layer.values.columns)
    sides = {"then": note.values[features], "now": layer.values[features].astype(np.float32)}
    digests = sample_digests(replace(cohort, layers={key: Layer(values) for key, values in sides.items()}))
    then, now = (pd.Series(digests[key]).drop_duplicates(keep=False) for key in sides)
    pairs = now.map(pd.Series(then.index, then.to_numpy())).dropna()
    # Two cohorts may both number their samples, and a copied table may be rounded or logged.
    ids = sides["now"].index.intersection(sides["then"].index)
    old, new = (side.loc[ids].rank() for side in sides.values())
    old, new = old - old.mean(), new - new.mean()
    agreement = (old * new).sum().sum() / (np.sqrt((old**2).sum().sum() * (new**2).sum().sum()) or np.inf)
    if len(ids) > len(pairs) and agreement > _SAME_VALUES:
        pairs = ids.to_series()
    if 10 * len(pairs) < len(layer.values):
        return 0
    alike = adjusted_mutual_info_score(cohort.design.labels.loc[pairs.index], note.labels.loc[pairs])
    return len(pairs) if alike > _SAME_OUTCOME else 0
