"""A cohort on disk: Parquet tables, and one memory-mapped matrix for each layer."""

import json
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from oncoflow.cohort import Cohort, Design, Layer
from oncoflow.files import file_hash, fingerprint, write_json


def save_cohort(cohort: Cohort, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    design = cohort.design
    samples = {"label": design.labels, "patient": design.patients, "batch": cohort.batches}
    pd.DataFrame({key: part for key, part in samples.items() if part is not None}).to_parquet(
        folder / "samples.parquet"
    )
    design.covariates.to_parquet(folder / "covariates.parquet")
    layers = {}
    for name, layer in cohort.layers.items():
        np.save(folder / f"{name}.values.npy", np.ascontiguousarray(layer.values.to_numpy()))
        pd.DataFrame({"feature": layer.values.columns}).to_parquet(folder / f"{name}.features.parquet")
        if layer.annotation is not None:
            layer.annotation.to_parquet(folder / f"{name}.annotation.parquet")
        ids = list(layer.values.index)
        digests = [file_hash(path) for path in sorted(folder.glob(f"{name}.*.*"))]
        layers[name] = {"samples": ids, "digest": fingerprint(ids, digests)}
    contents = {
        "layers": layers,
        "batch_column": None if cohort.batches is None else cohort.batches.name,
        "held_out": list(cohort.held_out),
        "gate": list(cohort.gate),
        "left_out": cohort.left_out,
        "notices": cohort.notices,
        "technical": {name: column.dropna().to_dict() for name, column in cohort.technical.items()},
    }
    write_json(contents, folder / "cohort.json")


def load_cohort(folder: Path) -> Cohort:
    contents = _contents(folder)
    samples = pd.read_parquet(folder / "samples.parquet")
    covariates = pd.read_parquet(folder / "covariates.parquet").set_axis(samples.index)
    return Cohort(
        design=Design(samples["label"], samples["patient"], covariates),
        layers={
            name: load_layer(folder, name, entry["digest"]) for name, entry in contents["layers"].items()
        },
        batches=samples["batch"].rename(contents["batch_column"]) if "batch" in samples else None,
        held_out=pd.Index(contents["held_out"], name="sample", dtype=object),
        gate=pd.Index(contents["gate"], name="sample", dtype=object),
        left_out=contents["left_out"],
        notices=contents["notices"],
        technical=pd.DataFrame(contents.get("technical"), index=samples.index, dtype=object),
    )


def layer_digests(folder: Path) -> dict[str, str]:
    """For each layer, a name that changes whenever its samples, values or annotation do."""
    return {name: entry["digest"] for name, entry in _contents(folder)["layers"].items()}


@lru_cache(maxsize=4)
def load_layer(folder: Path, name: str, digest: str) -> Layer:
    """One layer, kept open between folds. `digest` tells a rewritten folder from the one in the cache."""
    values = pd.DataFrame(
        np.asarray(np.load(folder / f"{name}.values.npy", mmap_mode="r")),
        index=pd.Index(_contents(folder)["layers"][name]["samples"], name="sample", dtype=object),
        columns=pd.Index(pd.read_parquet(folder / f"{name}.features.parquet")["feature"].to_numpy()),
        copy=False,
    )
    annotation = folder / f"{name}.annotation.parquet"
    return Layer(values, pd.read_parquet(annotation) if annotation.exists() else None)


def _contents(folder: Path) -> dict:
    return json.loads((folder / "cohort.json").read_text())
