"""A folder of one array's files may hold two lists of probes."""

import pytest

from oncoflow import InputError, read_layer

PROBES = {f"cg{at:08}": at / 100 for at in range(100)}


def folder_of(path, *lists):
    for sample, probes in enumerate(lists):
        (path / f"s{sample}.txt").write_text("".join(f"{probe}\t{PROBES[probe]}\n" for probe in probes))
    return path


@pytest.mark.parametrize("order", [1, -1])
def test_two_releases_of_an_array_give_their_shared_probes(order, tmp_path):
    shared = [probe for probe in PROBES if probe != "cg00000007"]
    betas = read_layer(folder_of(tmp_path, *[PROBES, shared][::order]), kind="methylation")
    assert list(betas) == shared
    assert betas["cg00000008"].tolist() == pytest.approx([0.08, 0.08])


@pytest.mark.parametrize("kept", [slice(99), slice(0, 100, 2)])
def test_a_cut_file_or_another_array_is_refused(kept, tmp_path):
    with pytest.raises(InputError, match="does not list the same features"):
        read_layer(folder_of(tmp_path, PROBES, list(PROBES)[kept]), kind="methylation")
