from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from oncoflow.errors import InputError
from oncoflow.statistics.enrichment import enrichment
from oncoflow.tables.sheets.gmt import read_gmt

REFERENCE = Path(__file__).with_name("reference")


@pytest.fixture(scope="module")
def tested():
    genes, sets = pd.read_csv(REFERENCE / "genes.csv"), pd.read_csv(REFERENCE / "sets.csv", index_col=0)
    levels = genes.filter(like="X").T
    members = {name: np.array(text.split(), dtype=int) - 1 for name, text in sets.pop("members").items()}
    is_marker, residuals = genes["marker"].to_numpy() == 1, (levels - levels.mean()).to_numpy()
    return enrichment(is_marker, genes["probes"].to_numpy(), residuals, members), sets


def test_enrichment_equals_r(tested):
    found, expected = tested
    np.testing.assert_allclose(found[expected.columns], expected, rtol=1e-6)


def test_many_probes_or_a_shared_cause_are_no_evidence(tested):
    found, _ = tested
    assert found.loc["long", "markers"] > 2 * found.loc["short", "markers"]
    assert found.loc["long", "p_value"] > 0.1
    assert found.loc["module", "p_value"] > 5 * found.loc["module", "p_independent"]


def test_a_gmt_file_is_read_whatever_its_case_and_line_ends(tmp_path):
    (tmp_path / "a.gmt").write_bytes(b"\xef\xbb\xbfone\t\tTP53\ttp53\tMyc\t\r\n\r\ntwo\turl\tEGFR\r\n")
    assert read_gmt(tmp_path / "a.gmt") == {"one": {"tp53", "myc"}, "two": {"egfr"}}
    (tmp_path / "b.gmt").write_text("one,,TP53\n")
    with pytest.raises(InputError, match="line 1: no tab"):
        read_gmt(tmp_path / "b.gmt")
