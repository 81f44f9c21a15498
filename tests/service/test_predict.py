"""`predict` loses no file, and leaves no run open."""

import pandas as pd
from typer.testing import CliRunner

from oncoflow import InputError
from oncoflow.cli import app

_STATES = "SELECT status FROM runs WHERE name LIKE '%.csv' ORDER BY start_time"
_KILLED_WHILE_LOGGING = """
import os, signal, sys, mlflow
from oncoflow.cli import main
mlflow.MlflowClient.log_batch = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
sys.argv[1:] = "predict one --layer a=data/a.csv --output killed.csv".split()
main()
"""


def predict(output, *more):
    return CliRunner().invoke(app, ["predict", "one", "--layer=a=data/a.csv", f"--output={output}", *more])


def test_the_output_replaces_nothing_but_earlier_scores(site):
    (site.root / "empty.csv").touch()
    for version in (1, 2):
        assert predict("empty.csv", f"--version={version}").exit_code == 0
        assert set(pd.read_csv("empty.csv")["model_version"]) == {version}

    pd.read_csv("empty.csv").assign(biopsy="benign").to_csv("annotated.csv", index=False)
    (site.root / "link.csv").symlink_to("data/samples.csv")
    others = [
        "params.yaml",
        "data/samples.csv",
        "data/a.csv",
        "mlruns/mlflow.db",
        "annotated.csv",
        "link.csv",
    ]
    for name in [*others, "results/one/predictions.csv"]:
        before = (site.root / name).read_bytes()
        error = predict(name).exception
        assert isinstance(error, InputError), name
        assert f"overwrite {name}" in str(error)
        assert (site.root / name).read_bytes() == before


def test_the_next_batch_closes_the_run_of_a_killed_predict(site):
    site.call("-c", _KILLED_WHILE_LOGGING, program="python", fails=True)
    assert not (site.root / "killed.csv").exists()
    assert predict("next.csv").exit_code == 0
    assert site.query(_STATES) == [("KILLED",), ("FINISHED",)]
