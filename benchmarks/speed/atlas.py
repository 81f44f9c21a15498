"""A simulated methylation atlas, from a text file to a report, a registered model and new predictions."""

import argparse
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.harness import measure
from benchmarks.simulated_atlas import atlas_study, write_atlas
from oncoflow.pipeline.stages import STAGES
from tests.workspaces import Site


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=2800)
    parser.add_argument("--probes", type=int, default=430_000)
    parser.add_argument("--classes", type=int, default=90)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--regions", action="store_true", help="give the probes' places, which adds a view")
    parser.add_argument("--models", nargs="+", help="in place of the default ones")
    parser.add_argument("--input", type=Path, help="a folder that keeps the atlas; one found there is used")
    parser.add_argument("--workspace", type=Path, help="a new folder that keeps the results")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        data = (arguments.input or Path(scratch, "data")).resolve()
        if not (data / "samples.tsv").exists():
            size = {key: getattr(arguments, key) for key in ("samples", "probes", "classes")}
            write_atlas(data, arguments.seed, **size)
        site = Site((arguments.workspace or Path(scratch, "workspace")).resolve())
        models = {"models": arguments.models} if arguments.models else {}
        site.configure({"atlas": atlas_study(data, regions=arguments.regions) | models})
        cost = measure(lambda: _run(site))
        print(
            f"{'all':10}{cost.seconds:7.0f} s, with at most {cost.peak_mb / 1024:.1f} GB in all processes\n"
        )
        _print_quality(site)
        _predict(site, data)


def _run(site: Site) -> None:
    """A stage ends when DVC has stored its outputs, and so lists it in the lock file."""
    waiting, lock, start = list(STAGES), site.root / "dvc.lock", time.perf_counter()
    with subprocess.Popen(["oncoflow", "run"], cwd=site.root, env=site.env, stdout=subprocess.DEVNULL) as run:
        while run.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                run.wait(0.5)
            while waiting and lock.exists() and f"{waiting[0]}@atlas" in lock.read_text():
                print(f"{waiting.pop(0):10}{time.perf_counter() - start:7.0f} s", flush=True)
                start = time.perf_counter()
    if run.returncode:
        raise SystemExit("The run failed.")


def _print_quality(site: Site) -> None:
    board, calls = site.result("atlas", "leaderboard.csv"), site.result("atlas")
    sizes = calls.drop_duplicates("sample")["label"].value_counts()
    recall = (calls["label"] == calls["predicted"]).groupby([calls["model"], calls["label"]]).mean().unstack()
    board = board.set_index("model").assign(
        recall_in_10_smallest=recall[sizes.index[-10:]].mean(axis=1),
        classes_never_called=(recall == 0).sum(axis=1),
    )
    shown = ["auc", "accuracy", "balanced_accuracy", "recall_in_10_smallest", "classes_never_called"]
    print(f"{sizes.sum():,} samples in {len(sizes)} classes of {sizes.min()} to {sizes.max()}, out-of-fold:")
    print(board[shown].round(4).to_string())
    levels = site.result("atlas", "tables/audit.csv")["level"]
    print(f"\nWarnings of the audit: {(levels == 'warning').sum()}. Registered as: {site.aliases('atlas')}.")


def _predict(site: Site, data: Path) -> None:
    command = ["predict", "atlas", "--version", 1, "--layer", f"dna={data / 'new_betas.tsv'}"]
    cost = measure(lambda: site.call(*command, "--output", "new.csv"))
    scores = pd.read_csv(site.root / "new.csv", index_col="sample")
    truth = pd.read_csv(data / "new_samples.tsv", sep="\t", index_col="sample")["class"]
    print(
        f"`oncoflow predict` on {len(truth)} new samples: {cost.seconds:.0f} s, "
        f"{scores['predicted'].eq(truth).sum()} right, {scores['status'].eq('ok').sum()} ok."
    )


if __name__ == "__main__":
    main()
