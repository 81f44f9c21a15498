import pytest

from oncoflow import provenance

STEPS = ["ingest", "features", "train", "evaluate"]


def versions():
    provenance.code_version.cache_clear()
    return [provenance.code_version(step) for step in STEPS]


@pytest.mark.parametrize(
    ("changed", "steps"),
    [
        ("report/report.css", ["evaluate"]),
        ("outcomes/classes/report/roc.py", ["evaluate"]),
        ("assays/nmr/plots.py", ["evaluate"]),
        ("audit/confounders.py", ["evaluate"]),
        ("models/linear/svm.py", ["train", "evaluate"]),
        ("tables/files/rows.py", ["ingest", "evaluate"]),
        ("service/gates.py", []),
        ("pyarrow", ["ingest"]),
        ("optuna", ["train"]),
        ("matplotlib", ["evaluate"]),
    ],
)
def test_a_change_of_code_repeats_only_the_steps_that_run_it(changed, steps, monkeypatch):
    before, sources, installed = versions(), provenance._sources(), provenance._version
    with monkeypatch.context() as patch:
        patch.setattr(
            provenance, "_sources", lambda: [(name, name == changed or hash_) for name, hash_ in sources]
        )
        patch.setattr(provenance, "_version", lambda name: "0" if name == changed else installed(name))
        after = versions()
    assert versions() == before
    assert [step for step, one, other in zip(STEPS, before, after, strict=True) if one != other] == steps
