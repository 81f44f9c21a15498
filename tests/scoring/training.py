"""One tiny simulated study with a layer of every kind, and training it without the orchestration."""

from contextlib import chdir

import numpy as np
import pandas as pd

from oncoflow.assays.nmr.simulate import simulate_serum
from oncoflow.engine.workers import in_this_process
from oncoflow.pipeline.stages import run_stage
from oncoflow.pipeline.workspace import Workspace
from tests.cohorts import write_study
from tests.workspaces import Site


def every_layer_study(folder, samples=40):
    """Each layer is named after its kind."""
    study, rng = write_study(folder, samples=samples, layers=("table",), effect=2), np.random.default_rng(0)
    ids = pd.Index([f"s{number:03}" for number in range(samples)], name="sample")

    def effects(features):
        return 1 + np.outer(np.arange(samples) % 2, np.arange(features) < 12)

    def counts(names):
        shape = (samples, len(names))
        means = rng.lognormal(6, 1.5, len(names)) * effects(len(names)) * rng.gamma(20, 0.05, shape)
        return pd.DataFrame(rng.poisson(means), ids, names)

    probes = [f"cg{number:08}" for number in range(80)]
    spectra = simulate_serum(samples, 0)[0].set_axis(ids).round()
    tables = {
        "expression": counts([f"GENE{number}" for number in range(120)]),
        "isomir": counts(
            [f"hsa-miR-{number}|{shift}" for number in range(30) for shift in ("0|0", "0|1", "1|0")]
        ),
        "methylation": pd.DataFrame(rng.beta(8 * effects(80), 20), ids, probes).round(3),
        "nmr": spectra.loc[:, (spectra.columns.astype(float) > 0.7) & (spectra.columns.astype(float) < 1.7)],
    }
    for kind, table in tables.items():
        table.to_csv(folder / f"{kind}.csv")
        study["layers"][kind] = {"kind": kind, "path": str(folder / f"{kind}.csv")}
    clinic = {
        "age": (40 * effects(1)[:, 0] + rng.normal(0, 15, samples)).round(),
        "smoking": rng.choice(["never", "former", "current"], samples),
    }
    pd.DataFrame(clinic, ids).to_csv(folder / "clinical.csv")
    study["layers"]["clinical"] = {
        "kind": "clinical",
        "path": str(folder / "clinical.csv"),
        "columns": [*clinic],
    }
    positions = np.arange(80) * 100 + np.arange(80) // 4 * 5000
    pd.DataFrame({"probe": probes, "chr": "chr1", "pos": positions + 1}).to_csv(
        folder / "probes.csv", index=False
    )
    study["layers"]["methylation"]["annotation"] = str(folder / "probes.csv")
    return study


def train(root, study):
    """Gives the folder of classifiers."""
    Site(root).configure({"one": study})
    workspace = Workspace.at(root)
    with chdir(root):
        for stage in ("plan", "ingest", "features", "train"):
            run_stage(stage, workspace, "one", in_this_process)
    return workspace.stages("one") / "models"
