"""The demo study through the real commands: DVC, MLflow, `predict`, HTTP, `validate` and `adapt`."""

import re

import httpx
import pandas as pd
import pytest

from oncoflow.outcomes.survival.simulate import simulated_cohort, write_demo
from tests.workspaces import Site

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("survival"))
    site.call("init", ".")
    study = write_demo(site.root, 0) | {"models": ["cox"], "feature_sets": {"all": ["clinic", "rna"]}}
    site.configure({"one": study}, compute={"workers": 1})
    assert "C-index" in site.call("run")
    return site


def test_a_study_of_survival_is_run_registered_and_served(site):
    logged = site.query("SELECT DISTINCT round(value, 9) FROM metrics WHERE key = 'c_index'")
    assert logged == [(pytest.approx(site.result("one", "leaderboard.csv")["c_index"].item()),)]

    site.call("predict", "one", "--version", 1, "--layer", "rna=rna.csv", "--output", "scores.csv")
    scores, columns = pd.read_csv(site.root / "scores.csv").head(3), ["risk", "risk_group", "survival_36"]
    table = pd.read_csv(site.root / "rna.csv", index_col=0).head(3).add_prefix("rna:")
    with site.running("serve", "one", "--version", 1, "--port", 0) as server:
        url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        request = {"content": table.to_csv(), "headers": {"Content-Type": "text/csv"}}
        reply = httpx.post(f"{url}/invocations", **request, timeout=60, trust_env=False)
    pd.testing.assert_frame_equal(
        pd.DataFrame(reply.json()["predictions"])[columns], scores[columns], atol=1e-5
    )


def test_it_is_adapted_to_a_site_and_validated_there(site):
    sheet, levels = (table.rename(index="oslo{}".format) for table in simulated_cohort(1, patients=300))
    sheet.to_csv(site.root / "oslo.csv")
    sheet[:100].to_csv(site.root / "known.csv")
    levels.to_csv(site.root / "oslo_rna.csv")
    files = [
        "one",
        "--version",
        1,
        "--site",
        "oslo",
        "--layer",
        "clinic=oslo.csv",
        "--layer",
        "rna=oslo_rna.csv",
    ]
    said = site.call("adapt", *files, "--samples", "known.csv")
    assert "baseline hazard is multiplied" in said
    assert "Adapted on 300 samples." in said
    assert "hazard ratio" in site.call("validate", *files, "--samples", "oslo.csv", "--output", "judged")
    metrics = pd.read_csv(site.root / "judged" / "metrics.csv").iloc[0]
    assert (metrics["samples"], metrics["not_called"]) == (200, 0)
    assert metrics["c_index"] > 0.68
    assert abs(metrics["calibration[36]"]) < 0.1
