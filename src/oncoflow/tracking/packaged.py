"""The pipeline as an MLflow model. Its input is one frame, with columns named LAYER:feature."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from oncoflow.assays import options_of
from oncoflow.assays.reading import read_layer
from oncoflow.errors import InputError, some
from oncoflow.files import file_hash
from oncoflow.scoring.batches import score_batch
from oncoflow.scoring.loading import load_model
from oncoflow.scoring.pipeline import FittedPipeline
from oncoflow.tables.files.censoring import censored_value, is_censored
from oncoflow.tables.files.spelling import NO_MEASUREMENT, NumberStyle


class PackagedPipeline:
    """What `mlflow.pyfunc.load_model` and MLflow's serving call."""

    def __init__(self, path: Path) -> None:
        self.pipeline = load_model(path)
        self.model_hash = file_hash(path)

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            scores = score_batch(self.pipeline, layers_of(model_input, self.pipeline)).scores
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        scores["model_hash"] = self.model_hash
        # JSON has no NaN, and a sample that was refused has no results.
        return scores.astype(object).where(scores.notna(), None) if scores.isna().any(axis=None) else scores


def layers_of(frame: Any, pipeline: FittedPipeline) -> dict[str, pd.DataFrame]:
    """Each layer's values. Samples are named by a `sample` column, or else by the frame's index."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError("Send a table (over HTTP: dataframe_split) with columns named LAYER:feature.")
    names = [str(column) for column in frame.columns.tolist()]
    columns: dict[str, tuple[list[int], list[str]]] = defaultdict(lambda: ([], []))
    for position, column in enumerate(names):
        layer, _, feature = column.partition(":")
        if feature and layer in pipeline.layers:
            columns[layer][0].append(position)
            columns[layer][1].append(feature)
    if not columns:
        expected = [f"{name}:{layer.featurizer.inputs_[0]}" for name, layer in pipeline.layers.items()]
        raise InputError(f"No column is named like {some(expected)}; found {some(names)}.")
    ids = _ids(frame.iloc[:, names.index("sample")] if "sample" in names else frame.index)
    cells, layers = frame.to_numpy(), {}
    for layer, (positions, features) in columns.items():
        options: dict[str, Any] = pipeline.layers[layer].options | {"check_scale": False}
        if options_of(options["kind"]).as_it_stands:
            table = pd.DataFrame(cells[:, positions], index=ids, columns=features)
            layers[layer] = read_layer(table, **options)
            continue
        numbers = _numbers(cells[:, positions], ids, features)
        if pipeline.layers[layer].options["kind"] == "methylation":
            # As its reader has it: beyond a detection limit, a beta is at the end of its range.
            numbers = np.nan_to_num(numbers, nan=np.nan, neginf=0, posinf=1)
        layers[layer] = pd.DataFrame(numbers, index=ids, columns=features)
    return layers


def _ids(given: pd.Series | pd.Index) -> pd.Index:
    if not len(given):
        raise InputError("The table has no rows. Give one for each sample.")
    ids = ["" if pd.isna(id_) is True else str(id_) for id_ in given.tolist()]
    if "" in ids:
        raise InputError(f"Row {ids.index('') + 1} has no sample id. Give each row one.")
    return pd.Index(ids)


def _numbers(cells: np.ndarray, ids: pd.Index, features: list[str]) -> np.ndarray:
    """Words such as NA and <LOD mean what they mean in a file."""
    with suppress(TypeError, ValueError):
        return cells.astype(np.float64)
    numbers = np.empty(cells.shape)
    for (row, column), cell in np.ndenumerate(cells):
        try:
            numbers[row, column] = cell
        except (TypeError, ValueError):
            word = str(cell).strip().lower()
            if word in NO_MEASUREMENT:
                numbers[row, column] = np.nan
            elif is_censored(word):
                numbers[row, column] = censored_value(word, NumberStyle())
            else:
                raise InputError(
                    f"Sample {ids[row]!r} has {cell!r:.60} for {features[column]!r}. "
                    "Give a number, or null where the value is missing."
                ) from None
    return numbers


def _load_pyfunc(data_path: str) -> PackagedPipeline:
    return PackagedPipeline(Path(data_path))
