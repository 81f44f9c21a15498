import pytest

from tests.cohorts import edit, write_study
from tests.workspaces import Site


@pytest.mark.parametrize("role", ["training", "validation"])
def test_a_run_versions_a_further_cohort_and_registers_the_model(tmp_path, role):
    site, study = Site(tmp_path), write_study(tmp_path / "own")
    write_study(tmp_path / "oslo", seed=7)
    edit(tmp_path / "oslo/a.csv", lambda values: 1000 * values)
    oslo = {"role": role, "samples": {"path": "oslo/samples.csv"}, "layers": {"a": {"path": "oslo/a.csv"}}}
    site.call("init", ".")
    site.configure({"one": study | {"cohorts": {"oslo": oslo}}})
    site.call("run")

    table = site.result("one", "tables/cohorts.csv")
    assert table[table["cohort"] == "oslo"]["auc"].iloc[-1] > 0.7
    assert (tmp_path / "stages/one/inputs/cohorts.oslo.layers.a.path/a.csv").exists()
    assert site.query("SELECT key FROM metrics WHERE key LIKE 'cohort.oslo.%.auc'")
    assert site.aliases("one")["challenger"] == 1
