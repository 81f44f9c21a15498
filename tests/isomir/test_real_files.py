import pandas as pd
import pytest

from oncoflow import InputError, read_layer


def totals(table):
    return table.filter(like="|total").rename(columns=lambda name: name.removesuffix("|total"))


def test_hairpin_sums_equal_gdcs_own_totals(real_data):
    folder = real_data / "isomir/tcga_hnsc_isoforms"
    ours = read_layer(
        folder / "isoforms.tar.xz",
        kind="isomir",
        file_sheet=folder / "gdc_sample_sheet.isoforms.tsv",
        annotation=real_data / "isomir/mirbase/hsa.v21.GRCh38.gff3",
        rows="hairpin",
    )
    theirs = read_layer(
        folder / "mirnas.tar.xz", kind="isomir", file_sheet=folder / "gdc_sample_sheet.mirnas.tsv"
    )
    assert theirs.shape == (569, 1881)
    pd.testing.assert_frame_equal(totals(ours), theirs, check_like=True, check_exact=True)
    # With GDC's end taken as inclusive, next to no read of the minus strand would be canonical.
    for hairpin in ("hsa-let-7a-1", "hsa-let-7a-2", "hsa-mir-22"):
        assert ours[f"{hairpin}|canonical"].sum() > 0.4 * ours[f"{hairpin}|total"].sum()


def test_isomir_sea_types_follow_its_flags(real_data):
    path = real_data / "isomir/formats/isomirsea_v1_mouse/D0_rpt1.txt.gz"
    rows = pd.read_csv(path, sep="\t", quoting=3)
    by_type = read_layer(path, kind="isomir").iloc[0].groupby(lambda name: name.split("|")[1]).sum()
    reads = rows["#count_tags"]
    assert by_type["total"] == reads.sum()
    assert by_type["exact"] == reads[rows["mirna_exact"] == 1].sum()
    assert by_type.filter(regex="^(5p|both)").sum() == reads[rows["iso_5p"] == 1].sum()
    assert by_type.filter(regex="^(3p|both)").sum() == reads[rows["iso_3p"] == 1].sum()
    assert by_type.filter(like="snv").sum() == reads[rows["iso_snp"] + rows["iso_multi_snp"] > 0].sum()


def test_isomir_sea_gff_counts_each_passing_tag_once(real_data):
    path = real_data / "isomir/formats/isomirsea_gff_synthetic/tagMir-all.gff"
    rows = pd.read_csv(path, sep="\t", header=None)[8]
    tags = rows[rows.str.endswith("=Pass")].str.extract(r"TS=(\w+);TC=(\d+)").drop_duplicates()
    assert totals(read_layer(path, kind="isomir")).to_numpy().sum() == tags[1].astype(int).sum()


def test_mirtops_two_outputs_agree(real_data):
    folder = real_data / "isomir/formats/mirgff3"
    gff, table = (
        read_layer(folder / name, kind="isomir") for name in ("isomiRs_mirtop_v1.1.gff", "mirtop_rawData.tsv")
    )
    pd.testing.assert_frame_equal(totals(gff), totals(table))
    assert (gff - table).abs().to_numpy().sum() < 0.02 * totals(gff).to_numpy().sum()


def test_every_format_example_is_read(real_data):
    examples = (real_data / "isomir/formats").glob("*/*")
    for path in [*examples, real_data / "isomir/gse97285_miraligner/rawData.tsv.gz"]:
        table = read_layer(path, kind="isomir")
        assert table.shape[1] == 11 * totals(table).shape[1]
        assert (totals(table).sum(axis="columns") > 0).all()
    with pytest.raises(InputError, match="Give it as `annotation`"):
        read_layer(real_data / "isomir/mirbase/hsa.v22.GRCh38.gff3", kind="isomir")
