"""Each demo study as a whole job, beside the same study written the usual way.

Both sides start from the text files in a new process, and get the same outer folds, trials and cores. The
time of `oncoflow run` includes what the other side lacks: a Prefect server, DVC, calibration and the report.
"""

import json
import re
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.harness import Ratio, measure
from oncoflow.models.catalogue import model_named
from oncoflow.pipeline.workspace import DEMO_KINDS
from tests.workspaces import Site, clean_environment


def run(large: bool, seed: int) -> Iterator[Ratio]:
    trials = 4 if large else 2
    for kind in DEMO_KINDS:
        with TemporaryDirectory() as folder:
            site = Site(Path(folder), clean_environment() | {"PYTHONPATH": str(Path(__file__).parents[2])})
            study = import_module(f"oncoflow.assays.{kind}.simulate").write_demo(site.root / "data", seed)
            site.configure({kind: study | {"tuning": {"trials": trials}}})
            ours = measure(partial(site.call, "run"))
            _describe_job(site, kind, study, trials)
            printed: list[str] = []
            theirs = measure(
                lambda site=site, printed=printed: printed.append(
                    site.call("-m", "benchmarks.usual", program="python")
                )
            )
            auc = site.result(kind, "leaderboard.csv").loc[0, "auc"]
        usual_auc = float(re.search(r"best AUC (\S+)", printed[0])[1])
        job = f"`oncoflow run`, {kind} study (best AUC {auc:.3f})"
        yield Ratio(
            job, f"demo cohort, {trials} trials", f"the usual way (best AUC {usual_auc:.3f})", ours, theirs, 5
        )


def _describe_job(site: Site, name: str, study: dict, trials: int) -> None:
    folds = site.result(name).drop_duplicates("sample").set_index("sample")[["label", "fold"]]
    patients = pd.read_parquet(site.root / "stages" / name / "cohort" / "samples.parquet")["patient"]
    folds.join(patients).to_csv(site.root / "folds.csv")
    models = dict.fromkeys(["logistic", *study["models"]])
    members = {model: model_named(model).build(0).get_params().get("n_estimators") for model in models}
    (site.root / "job.json").write_text(
        json.dumps({"layers": study["layers"], "members": members, "trials": trials})
    )
