"""The classifier as an MLflow model. Its input is one frame, with columns named LAYER:feature."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from oncoflow.errors import InputError, some
from oncoflow.files import file_hash
from oncoflow.scoring.classifier import load_classifier


class PackagedClassifier:
    """What `mlflow.pyfunc.load_model` and MLflow's serving call."""

    def __init__(self, path: Path) -> None:
        self.classifier = load_classifier(path)
        self.model_hash = file_hash(path)

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Samples are named by a `sample` column, or else by the frame's index."""
        try:
            scores = self.classifier.score_samples(self._layers(model_input))
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        scores["model_hash"] = self.model_hash
        # JSON has no NaN, and a sample that was refused has no probabilities.
        return (
            scores.astype(object).where(scores.notna(), None) if scores["predicted"].isna().any() else scores
        )

    def _layers(self, frame: Any) -> dict[str, pd.DataFrame]:
        if not isinstance(frame, pd.DataFrame):
            raise InputError("Send a table (over HTTP: dataframe_split) with columns named LAYER:feature.")
        ids = pd.Index(frame["sample"] if "sample" in frame.columns else frame.index).astype(str)
        columns: dict[str, tuple[list[int], list[str]]] = defaultdict(lambda: ([], []))
        for position, column in enumerate(frame.columns.astype(str)):
            layer, _, feature = column.partition(":")
            if feature and layer in self.classifier.layers:
                columns[layer][0].append(position)
                columns[layer][1].append(feature)
        if not columns:
            expected = [
                f"{name}:{layer['featurizer'].inputs_[0]}" for name, layer in self.classifier.layers.items()
            ]
            raise InputError(f"No column is named like {some(expected)}; found {some(frame.columns)}.")
        cells = frame.to_numpy()
        try:
            return {
                layer: pd.DataFrame(cells[:, positions].astype(np.float64), index=ids, columns=features)
                for layer, (positions, features) in columns.items()
            }
        except (TypeError, ValueError) as error:
            raise InputError(f"Features must be numbers, or null where missing: {error}.") from None


def _load_pyfunc(data_path: str) -> PackagedClassifier:
    return PackagedClassifier(Path(data_path))
