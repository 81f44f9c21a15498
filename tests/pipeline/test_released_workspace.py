"""What the release of format 1 stored opens, scores the same, retrains and is promoted over."""

import subprocess
from dataclasses import replace

import pandas as pd
import pytest

from tests.pipeline.updates import patients, write_files

RELEASE = "db4ed32"


def test_a_released_workspace(site, tmp_path, pytestconfig):
    command = ["git", "archive", "--prefix=release/", RELEASE]
    archive = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tmp_path, check=True)
    (tmp_path / "release/flows").rename(tmp_path / "release/src/oncoflow/flows")
    env = {key: value for key, value in site.env.items() if key != "PREFECT_API_URL"}
    released = replace(site, env=env | {"PYTHONPATH": str(tmp_path / "release/src")})
    scoring = ["predict", "one", "--layer=a=new.csv"]
    site.configure({"one": write_files(site.root / "data", patients(120))})
    patients(30, seed=1).drop(columns="label").to_csv(site.root / "new.csv")
    for command in [["run"], ["promote", "one"], [*scoring, "--output=before.csv"]]:
        released.call(*command)
    assert (site.root / "stages/one/cohort/cohort.json").exists()
    validated = site.result("one")

    site.call(*scoring, "--output=after.csv")
    before, after = (pd.read_csv(site.root / name) for name in ("before.csv", "after.csv"))
    columns = ["sample", "predicted", "p_normal", "p_tumour", "drivers", "model_version", "training_run"]
    pd.testing.assert_frame_equal(after[columns], before[columns], rtol=0, atol=1e-12)
    assert "1 challenger champion" in site.call("compare")

    write_files(site.root / "data", patients(140))
    site.call("run")
    assert len(site.result("one")) == len(validated) + 20
    site.call("promote", "one")
    assert site.aliases("one") == {"challenger": 2, "champion": 2}
    site.call("rollback", "one")
    assert site.aliases("one")["champion"] == 1
    site.call("restore", before["training_run"][0], tmp_path / "restored")
    assert len(pd.read_csv(next((tmp_path / "restored").rglob("samples.csv")))) == 120
