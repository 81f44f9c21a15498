"""The demo study through the real commands: DVC, MLflow, `predict` and HTTP."""

import re

import httpx
import pandas as pd
import pytest

from oncoflow.outcomes.survival.simulate import write_demo
from tests.workspaces import Site


@pytest.mark.slow
def test_a_study_of_survival_is_run_registered_and_served(tmp_path):
    site = Site(tmp_path)
    site.call("init", ".")
    study = write_demo(tmp_path, 0) | {"models": ["cox"], "feature_sets": {"all": ["clinic", "rna"]}}
    site.configure({"one": study}, compute={"workers": 1})
    assert "C-index" in site.call("run")
    logged = site.query("SELECT DISTINCT round(value, 9) FROM metrics WHERE key = 'c_index'")
    assert logged == [(pytest.approx(site.result("one", "leaderboard.csv")["c_index"].item()),)]

    site.call("predict", "one", "--version", 1, "--layer", "rna=rna.csv", "--output", "scores.csv")
    scores, columns = pd.read_csv(tmp_path / "scores.csv").head(3), ["risk", "risk_group", "survival_36"]
    table = pd.read_csv(tmp_path / "rna.csv", index_col=0).head(3).add_prefix("rna:")
    with site.running("serve", "one", "--version", 1, "--port", 0) as server:
        url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        request = {"content": table.to_csv(), "headers": {"Content-Type": "text/csv"}}
        reply = httpx.post(f"{url}/invocations", **request, timeout=60, trust_env=False)
    pd.testing.assert_frame_equal(
        pd.DataFrame(reply.json()["predictions"])[columns], scores[columns], atol=1e-5
    )
