"""Reading new samples the way that a classifier's training files were read."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from oncoflow.assays.reading import read_layer
from oncoflow.errors import InputError, some, suggestion
from oncoflow.notices import collect_notices, notify
from oncoflow.scoring.classifier import CohortClassifier, StoredLayer
from oncoflow.tables.sample_ids import letters_and_digits, match_samples


def read_new_samples(
    classifier: CohortClassifier,
    paths: dict[str, Path],
    *,
    study_layers: list[str],
    file_sheet: Path | None = None,
) -> dict[str, pd.DataFrame]:
    """Each layer's values, with ids matched across layers. Layers that the model does not use are skipped."""
    for name in paths.keys() - classifier.layers.keys():
        if name not in study_layers:
            raise InputError(f"The model has no layer {name!r}. {suggestion(name, classifier.layers)}")
        notify(f"Layer {name!r} was skipped: this model does not use it.")
    layers = {
        name: _read(classifier, name, paths[name], file_sheet) for name in classifier.layers if name in paths
    }
    if not layers:
        raise InputError(f"The model reads layer {some(classifier.layers, limit=8)}, which was not given.")
    first, *others = layers
    for name in others:
        layers[name] = layers[name].rename(index=match_samples(layers[name].index, layers[first].index))
    for name, values in layers.items():
        _notify_unmatched(classifier, name, values)
    return layers


def _notify_unmatched(classifier: CohortClassifier, name: str, values: pd.DataFrame) -> None:
    unmatched, inputs = classifier.unmatched(name, values), classifier.layers[name]["featurizer"].inputs_
    if unmatched.empty:
        return
    share = f"{len(unmatched)} of the model's {len(inputs)} features"
    notify(f"Layer {name!r} lacks {share}: {some(unmatched, 50)}.")
    # Never matched on a guess: punctuation can be all that tells two compounds apart.
    unused = {letters_and_digits(column): column for column in values.columns.difference(inputs)}
    wanted = {letters_and_digits(feature): feature for feature in unmatched}
    if alike := [f"{unused[key]} for {wanted[key]}" for key in wanted if key in unused]:
        notify(f"Some may only be spelt differently; if so, rename them: {some(alike, 20)}.")


def _read(classifier: CohortClassifier, name: str, path: Path, file_sheet: Path | None) -> pd.DataFrame:
    """New ids are unknown, so the model's features settle which way round the table lies."""
    layer = classifier.layers[name]
    attempts: list[pd.DataFrame | InputError] = []
    for samples_in in (None, "rows", "columns"):
        try:
            with collect_notices() as notices:
                values = _read_with(layer, path, samples_in=samples_in, file_sheet=file_sheet)
            if len(classifier.unmatched(name, values)) < len(layer["featurizer"].inputs_):
                for notice in notices:
                    notify(notice)
                return values
            attempts.append(values)
        except InputError as error:
            attempts.append(error)
    if isinstance(attempts[0], InputError):
        raise attempts[0]
    raise InputError(
        f"{path} has none of the features that the model reads in layer {name!r}. It names "
        f"{some(attempts[0].columns)}, where the model expects {some(layer['featurizer'].inputs_)}."
    )


def _read_with(layer: StoredLayer, path: Path, **layout: Any) -> pd.DataFrame:
    options: dict[str, Any] = layer["options"] | layout | {"check_scale": False}
    with TemporaryDirectory() as scratch:
        for key, (name, content) in layer["files"].items():
            options[key] = Path(scratch, Path(name).name)
            content.tofile(options[key])
        return read_layer(path, **options)
