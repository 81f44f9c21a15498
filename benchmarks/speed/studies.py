"""Each demo study as a whole job, beside the same study written the usual way.

Both sides start from the text files in a new process, and get the same outer folds, trials and cores. The
time of `oncoflow run` includes what the other side lacks: a Prefect server, DVC, calibration and the report.
"""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.harness import Cost, Ratio, measure
from oncoflow.assays.isomir.simulate import write_cohort
from oncoflow.engine.fits import build_estimator
from oncoflow.pipeline.workspace import DEMO_KINDS
from tests.workspaces import Site, clean_environment

_SIZES = ("n_estimators", "max_epochs", "estimator__max_epochs")


def run(large: bool, seed: int) -> Iterator[Ratio]:
    for kind in (kind for kind, package in DEMO_KINDS.items() if package == "assays"):
        write = import_module(f"oncoflow.assays.{kind}.simulate").write_demo
        yield _side_by_side(kind, partial(write, seed=seed), "demo cohort", trials=4 if large else 2)
    if large:
        yield _larger_isomir_study(seed)


def _larger_isomir_study(seed: int) -> Ratio:
    """The demo's 240 samples of 120 miRNAs take less time to fit than the servers and the report do."""

    def write(folder: Path) -> dict:
        study = write_cohort(folder, seed, samples=800, mirnas=400, level_effect=0.55, share_effect=0.55)
        return study | {"feature_sets": {"isoforms": ["mirna.isoforms"]}, "models": ["cnn", "cnn_tree"]}

    return _side_by_side("isomir", write, "800 samples of 400 miRNAs", trials=4)


def _side_by_side(kind: str, write: Callable[[Path], dict], size: str, *, trials: int) -> Ratio:
    (ours, auc), (theirs, usual_auc) = both_ways(write, trials=trials)
    job, peer = (
        f"`oncoflow run`, {kind} study (best AUC {auc:.3f})",
        f"the usual way (best AUC {usual_auc:.3f})",
    )
    return Ratio(job, f"{size}, {trials} trials", peer, ours, theirs, 5, auc >= usual_auc)


def both_ways(write: Callable[[Path], dict], *, trials: int) -> list[tuple[Cost, float]]:
    """The cost and the best AUC of `oncoflow run`, then of the usual way, on a study that `write` makes."""
    printed: list[str] = []
    with TemporaryDirectory() as folder:
        site = Site(Path(folder), clean_environment() | {"PYTHONPATH": str(Path(__file__).parents[2])})
        study = write(site.root / "data")
        site.configure({"study": study | {"tuning": {"trials": trials}}})
        ours = measure(partial(site.call, "run"))
        _describe_job(site, "study", study, trials)
        theirs = measure(lambda: printed.append(site.call("-m", "benchmarks.usual", program="python")))
        auc = site.result("study", "leaderboard.csv").loc[0, "auc"]
    return [(ours, auc), (theirs, float(re.search(r"best AUC (.+)", printed[0])[1]))]


def _describe_job(site: Site, name: str, study: dict, trials: int) -> None:
    folds = site.result(name).drop_duplicates("sample").set_index("sample")[["label", "fold"]]
    patients = pd.read_parquet(site.root / "stages" / name / "cohort" / "samples.parquet")["patient"]
    folds.join(patients).to_csv(site.root / "folds.csv")
    sizes = {}
    for model in ["logistic", *study["models"]]:
        settings = build_estimator(model, study.get("model_options", {}).get(model, {}), 0).get_params()
        sizes[model] = next((settings[key] for key in _SIZES if key in settings), None)
    feature_sets = list(study.get("feature_sets", study["layers"]))
    job = {"layers": study["layers"], "feature_sets": feature_sets, "sizes": sizes, "trials": trials}
    (site.root / "job.json").write_text(json.dumps(job))
