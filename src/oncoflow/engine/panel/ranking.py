"""Picking a panel's markers from all layers together, on one training set."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from oncoflow.assays.panel import Measure, Reading, measure_of, scaled, with_references
from oncoflow.cohort import Layer
from oncoflow.config.panel import PanelSettings
from oncoflow.engine.fits import Fitter
from oncoflow.engine.panel.screening import shortlist
from oncoflow.errors import InputError, some, suggestion
from oncoflow.files import fingerprint
from oncoflow.models.panel import panel_model
from oncoflow.models.panel.selection import forward_order, unit_columns
from oncoflow.statistics.folds import FEWEST_PATIENTS
from oncoflow.storage import stored

_SUBSTITUTES, _LEAST_LIKENESS = 3, 0.5


@stored("panel_ranking")
@dataclass(frozen=True)
class Ranking:
    """The first n markers are the panel of size n.

    markers
        In the order of picking: `layer`, `marker`, `substitutes` and the columns of `screening.shortlist`.
    features
        Their scaled levels, for every sample that has any of the feature set's layers; 0 where it has none.
    """

    readings: dict[str, Reading]
    markers: pd.DataFrame
    features: pd.DataFrame


def ranking_of(fitter: Fitter, settings: PanelSettings, train: pd.Index) -> Ranking:
    """The ranking learned from `train` alone, at most once."""
    layers = fitter.study.panel_layers()
    data = [fitter.layer_key(layer, train) for layer in layers]
    key = fingerprint(data, layers, settings.model_dump(), fitter.model_code)
    return fitter.store.remembered(f"{key}.ranking", partial(_rank, fitter, settings, train))


def require_offered(fitter: Fitter, train: pd.Index) -> None:
    """Refuses the names under the panel's `require` and `forbid` that are unknown or ambiguous."""
    if (settings := fitter.study.panel) and (settings.require or settings.forbid):
        layers = {name: _rows(fitter.layer(name, train), train) for name in fitter.study.panel_layers()}
        _named(_measures(fitter, layers, train), settings)


def _measures(fitter: Fitter, layers: dict[str, Layer], train: pd.Index) -> dict[str, Measure]:
    return {
        name: measure_of(fitter.study.layers[name], layer, partial(fitter.featurizer, name, train))
        for name, layer in layers.items()
    }


def _rank(fitter: Fitter, settings: PanelSettings, train: pd.Index) -> Ranking:
    layers = {name: fitter.layer(name, train) for name in fitter.study.panel_layers()}
    samples = pd.Index(sorted({sample for layer in layers.values() for sample in layer.values.index}))
    training = {name: _rows(layer, train) for name, layer in layers.items()}
    measures = _measures(fitter, training, train)
    required, forbidden = _named(measures, settings)
    outcome, model = fitter.design.outcome, panel_model(fitter.design.kind)
    readings, tables, blocks = {}, [], []
    for name, measure in measures.items():
        values = training[name].values
        if len(values) < FEWEST_PATIENTS:
            continue
        measure = _narrowed(measure, values, required[name], forbidden[name], count=settings.references)
        reading, target = measure.reading, outcome.target(fitter.design.of(values.index))
        table = shortlist(
            measure, reading.derived_from_raw(values), target, model=model, required=required[name]
        )
        if len(table):
            everyone = reading.derived_from_raw(layers[name].values)
            block = pd.DataFrame(scaled(reading.levels(everyone, table["offset"]), table), everyone.index)
            readings[name] = reading
            tables.append(
                table.assign(layer=name, marker=table.index, first=table.index.isin(required[name]))
            )
            blocks.append(block.reindex(samples, fill_value=0).to_numpy())
    if not tables:
        raise InputError("panel: no feature is left that varies and is measured well enough to be a marker.")
    table, features, seen = pd.concat(tables, ignore_index=True), np.hstack(blocks), samples.isin(train)
    order = forward_order(
        features[seen],
        model.responses(outcome.target(fitter.design.of(samples[seen]))),
        first=np.flatnonzero(table.pop("first")).tolist(),
        faint=table["faint"].to_numpy(),
        size=settings.size,
        most=settings.sizes[-1],
    )
    markers = table.iloc[order].reset_index(drop=True)
    markers["substitutes"] = pd.Series(_substitutes(table, features[seen], order[: settings.size]))
    return Ranking(readings, markers, pd.DataFrame(features[:, order], samples))


def _rows(layer: Layer, train: pd.Index) -> Layer:
    seen = layer.values.index.isin(train)
    cells = layer.values.to_numpy()[seen]
    return Layer(pd.DataFrame(cells, layer.values.index[seen], layer.values.columns), layer.annotation)


def _narrowed(
    measure: Measure, values: pd.DataFrame, required: pd.Index, forbidden: pd.Index, *, count: int
) -> Measure:
    """Without the forbidden features, and with references if it needs any. Those are no markers."""
    features, reading = measure.features.drop(index=forbidden), measure.reading
    allowed = features.index[features["usable"]].difference(required, sort=False)
    if measure.relative and len(allowed):
        reading = with_references(reading, values, allowed, min(count, max(len(allowed) // 3, 1)))
    return replace(measure, reading=reading, features=features.drop(index=reading.references.index))


def _named(measures: dict[str, Measure], settings: PanelSettings) -> list[dict[str, pd.Index]]:
    """The required features of each layer, and the forbidden ones."""
    found = [{layer: pd.Index([], dtype=object) for layer in measures} for _ in range(2)]
    for key, by_layer in zip(("require", "forbid"), found, strict=True):
        for name in getattr(settings, key):
            matches = {layer: _matches(one.features, layer, name) for layer, one in measures.items()}
            spelt = [f"{layer}.{marker}" for layer, markers in matches.items() for marker in markers]
            if not spelt:
                known = [str(known) for one in measures.values() for known in one.features["name"]]
                raise InputError(f"panel.{key}: no layer offers {name!r}. {suggestion(name, known)}")
            if key == "require" and len(spelt) > 1:
                raise InputError(f"panel.require: {name!r} could be {some(spelt)}. Write one of those.")
            by_layer |= {layer: by_layer[layer].union(markers) for layer, markers in matches.items()}
    for layer in measures:
        if len(both := found[0][layer].intersection(found[1][layer])):
            raise InputError(f"panel: {some(both)} is both required and forbidden. Keep it in one list.")
    return found


def _matches(features: pd.DataFrame, layer: str, name: str) -> pd.Index:
    spellings = [name, name.removeprefix(f"{layer}.")]
    return features.index[features.index.isin(spellings) | features["name"].isin(spellings)]


def _substitutes(table: pd.DataFrame, features: np.ndarray, chosen: list[int]) -> list[str]:
    """For each chosen marker, those of its layer outside the panel that follow it most closely."""
    units, names, layers = unit_columns(features), table["marker"].to_numpy(), table["layer"].to_numpy()
    likeness = units[:, chosen].T @ units * (layers[chosen, None] == layers) * ~table["faint"].to_numpy()
    likeness[:, chosen] = 0
    closest = np.argsort(-np.abs(likeness), kind="stable")[:, :_SUBSTITUTES]
    return [
        "; ".join(f"{names[at]} (r = {own[at]:.2f})" for at in best if abs(own[at]) >= _LEAST_LIKENESS)
        for own, best in zip(likeness, closest, strict=True)
    ]
