"""Each thesis's simulated study as a whole job, beside the same study written the usual way.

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

from benchmarks.harness import Cost, Ratio, measure
from oncoflow.config.study import Study
from oncoflow.engine.fits import build_estimator
from oncoflow.ingest.stored import load_cohort
from oncoflow.pipeline.workspace import DEMO_KINDS
from tests.workspaces import Site, clean_environment

_SIZES = ("n_estimators", "max_epochs", "estimator__max_epochs")


def run(large: bool, seed: int) -> Iterator[Ratio]:
    for kind in (kind for kind, package in DEMO_KINDS.items() if package == "assays"):
        write = import_module(f"oncoflow.assays.{kind}.simulate").write_demo
        yield side_by_side(kind, partial(write, seed=seed), "simulated demo", trials=4 if large else 2)


def side_by_side(kind: str, write: Callable[[Path], dict], size: str, *, trials: int) -> Ratio:
    (ours, auc), (theirs, usual_auc) = both_ways(write, trials=trials)
    job = f"`oncoflow run`, {kind} study (best AUC {auc:.4f})"
    peer = f"the usual way (best AUC {usual_auc:.4f})"
    return Ratio(job, f"{size}, {trials} trials", peer, ours, theirs, 5, auc >= usual_auc)


def both_ways(write: Callable[[Path], dict], *, trials: int) -> list[tuple[Cost, float]]:
    """The cost and the best AUC of `oncoflow run`, then of the usual way, on a study that `write` makes."""
    printed: list[str] = []
    with TemporaryDirectory() as folder:
        site = Site(Path(folder), clean_environment() | {"PYTHONPATH": str(Path(__file__).parents[2])})
        study = write(site.root / "data") | {"tuning": {"trials": trials}}
        site.configure({"study": study})
        ours = measure(partial(site.call, "run"))
        _describe_job(site, study)
        theirs = measure(lambda: printed.append(site.call("-m", "benchmarks.usual", program="python")))
        auc = site.result("study", "leaderboard.csv")["auc"].max()
    return [(ours, auc), (theirs, float(re.search(r"best AUC (.+)", printed[0])[1]))]


def _describe_job(site: Site, study: dict) -> None:
    folds = site.result("study").drop_duplicates("sample").set_index("sample")[["label", "fold"]]
    patients = load_cohort(site.root / "stages/study/cohort").design.patients
    folds.assign(patient=patients).to_csv(site.root / "folds.csv")
    settings, sizes = Study.checked(study, where="the benchmark"), {}
    for model in settings.models:
        built = build_estimator(settings, model, settings.model_options.get(model, {}), 0).get_params()
        sizes[model] = next((built[key] for key in _SIZES if key in built), None)
    job = {"layers": study["layers"], "feature_sets": list(settings.views_by_feature_set()), "sizes": sizes}
    (site.root / "job.json").write_text(json.dumps(job | study["tuning"]))
