"""Reading new samples the way that a pipeline's training files were read."""

from collections.abc import Collection, Mapping
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd

from oncoflow.assays.reading import read_layer
from oncoflow.errors import InputError, some, suggestion
from oncoflow.notices import collect_notices, notify
from oncoflow.scoring.pipeline import FittedLayer, FittedPipeline
from oncoflow.tables.sheets.sample_ids import letters_and_digits, match_samples


class _Reading(NamedTuple):
    """One way of taking a table, and how many of the model's features it lacks."""

    values: pd.DataFrame
    lacking: int
    notices: list[str]


def read_new_samples(
    pipeline: FittedPipeline,
    sources: Mapping[str, Any],
    *,
    study_layers: Collection[str] = (),
    file_sheet: Path | None = None,
) -> dict[str, pd.DataFrame]:
    """Each layer's values, from a path or a table, with ids matched across layers.

    The study's layers that this pipeline does not use are skipped.
    """
    if not isinstance(sources, Mapping):
        raise InputError(f"Give the layers by name, such as {{{next(iter(pipeline.layers))!r}: values}}.")
    for name in sources.keys() - pipeline.layers.keys():
        if name not in {*study_layers, *pipeline.unused_layers}:
            raise InputError(f"The model has no layer {name!r}. {suggestion(name, pipeline.layers)}")
        notify(f"Layer {name!r} was skipped: this model does not use it.")
    layers = {
        name: _read(name, layer, sources[name], file_sheet)
        for name, layer in pipeline.layers.items()
        if name in sources
    }
    if not layers:
        raise InputError(f"The model reads layer {some(pipeline.layers, limit=8)}, which was not given.")
    first, *others = layers
    for name in others:
        layers[name] = layers[name].rename(index=match_samples(layers[name].index, layers[first].index))
    for name, values in layers.items():
        _notify_unmatched(name, pipeline.layers[name], values)
    return layers


def _unmatched(layer: FittedLayer, values: pd.DataFrame) -> pd.Index:
    """The features that the layer reads and no sample of the batch has."""
    conformed = layer.featurizer.conform(values)
    return conformed.columns[conformed.isna().all()]


def _notify_unmatched(name: str, layer: FittedLayer, values: pd.DataFrame) -> None:
    unmatched, inputs = _unmatched(layer, values), layer.featurizer.inputs_
    if unmatched.empty:
        return
    share = f"{len(unmatched)} of the model's {len(inputs)} features"
    notify(f"Layer {name!r} lacks {share}: {some(unmatched, 50)}.")
    # Never matched on a guess: punctuation can be all that tells two compounds apart.
    unused = {letters_and_digits(column): column for column in values.columns.difference(inputs)}
    wanted = {letters_and_digits(feature): feature for feature in unmatched}
    if alike := [f"{unused[key]} for {wanted[key]}" for key in wanted if key in unused]:
        notify(f"Some may only be spelt differently; if so, rename them: {some(alike, 20)}.")


def _read(name: str, layer: FittedLayer, source: Any, file_sheet: Path | None) -> pd.DataFrame:
    """A layer of format 1 does not say whether its file was read as a plain table, so its features do."""
    readings, errors = {}, []
    for plain in [layer.options["plain"]] if "plain" in layer.options else [False, True]:
        try:
            readings[plain] = _arranged(name, layer, source, plain=plain, file_sheet=file_sheet)
            if not readings[plain].lacking:
                break
        except InputError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    plain, best = min(readings.items(), key=lambda item: item[1].lacking)
    if plain and "plain" not in layer.options:
        notify(
            f"Layer {name!r} was read as a plain table, as it was in training. If its features have running "
            "numbers, make sure that these still mean the same."
        )
    for notice in best.notices:
        notify(notice)
    return best.values


def _arranged(name: str, layer: FittedLayer, source: Any, **given: Any) -> _Reading:
    """New ids are unknown, so the model's features settle the worksheet, and which way round it lies."""
    inputs, attempts = layer.featurizer.inputs_, list[pd.DataFrame | InputError]()
    is_file = isinstance(source, str | Path)
    worksheets = dict.fromkeys([layer.options.get("worksheet"), None])
    for worksheet, samples_in in product(worksheets, [None if is_file else "rows", "rows", "columns"]):
        try:
            with collect_notices() as notices:
                values = _read_with(layer, source, worksheet=worksheet, samples_in=samples_in, **given)
            lacking = 0 if inputs.empty else len(_unmatched(layer, values))
            if lacking < max(len(inputs), 1):
                return _Reading(values, lacking, list(notices))
            attempts.append(values)
        except InputError as error:
            attempts.append(error)
    plainest = attempts[-3]
    if isinstance(plainest, InputError):
        raise plainest
    raise InputError(
        f"{source if is_file else 'The table'} has none of the features that the model reads in layer "
        f"{name!r}. It names {some(plainest.columns)}, where the model expects {some(inputs)}."
    )


def _read_with(layer: FittedLayer, source: Any, **arrangement: Any) -> pd.DataFrame:
    options: dict[str, Any] = layer.options | arrangement | {"check_scale": False}
    with TemporaryDirectory() as scratch:
        for key, (name, content) in layer.files.items():
            options[key] = Path(scratch, Path(name).name)
            content.tofile(options[key])
        return read_layer(source, **options)
