"""A cohort on disk: one file for what is known of its samples, and a memory-mapped matrix for each layer."""

import hashlib
import json
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from oncoflow import storage
from oncoflow.cohort import Cohort, Layer
from oncoflow.files import fingerprint, write_json


def save_cohort(cohort: Cohort, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    storage.save(replace(cohort, layers={}), folder / "samples.zip", compress=True)
    for name, layer in cohort.layers.items():
        np.save(folder / f"{name}.values.npy", np.ascontiguousarray(layer.values.to_numpy()))
        pd.DataFrame({"feature": layer.values.columns}).to_parquet(folder / f"{name}.features.parquet")
        if layer.annotation is not None:
            layer.annotation.to_parquet(folder / f"{name}.annotation.parquet")
    layers = {
        name: {"samples": list(layer.values.index), "digest": _digest(layer)}
        for name, layer in cohort.layers.items()
    }
    write_json(layers, folder / "layers.json")


def load_cohort(folder: Path) -> Cohort:
    layers = {name: load_layer(folder, name, digest) for name, digest in layer_digests(folder).items()}
    return replace(storage.load(folder / "samples.zip"), layers=layers)


def layer_digests(folder: Path) -> dict[str, str]:
    """For each layer, a name that changes whenever its samples, values or annotation do."""
    return {name: entry["digest"] for name, entry in _layers(folder).items()}


def cohort_digest(cohort: Cohort) -> str:
    """A name for the data of a study that has no files."""
    truth = pd.util.hash_pandas_object(cohort.design.outcome.truth(cohort.design)).tolist()
    return fingerprint(truth, list(map(_digest, cohort.layers.values())))


@lru_cache(maxsize=4)
def load_layer(folder: Path, name: str, digest: str) -> Layer:
    """One layer, kept open between folds. `digest` tells a rewritten folder from the one in the cache."""
    values = pd.DataFrame(
        np.asarray(np.load(folder / f"{name}.values.npy", mmap_mode="r")),
        index=pd.Index(_layers(folder)[name]["samples"], name="sample", dtype=object),
        columns=pd.Index(pd.read_parquet(folder / f"{name}.features.parquet")["feature"].to_numpy()),
        copy=False,
    )
    annotation = folder / f"{name}.annotation.parquet"
    return Layer(values, pd.read_parquet(annotation) if annotation.exists() else None)


def _digest(layer: Layer) -> str:
    digest = hashlib.sha1(np.ascontiguousarray(layer.values.to_numpy()).data, usedforsecurity=False)
    digest.update("\n".join([*layer.values.index, *layer.values.columns]).encode())
    if layer.annotation is not None:
        digest.update(pd.util.hash_pandas_object(layer.annotation, categorize=False).to_numpy().data)
    return digest.hexdigest()


def _layers(folder: Path) -> dict:
    return json.loads((folder / "layers.json").read_text())
