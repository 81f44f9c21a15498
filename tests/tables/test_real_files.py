"""The real cohorts and formats, read as they lie and compared with a plain reading of the same file."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest

from oncoflow.errors import InputError
from oncoflow.tables.sheets.sheet import read_sheet


def plain(source, **options):
    return pd.read_csv(source, **{"sep": "\t", "index_col": 0, "float_precision": "round_trip"} | options)


def assert_same(found, expected):
    assert list(found.index) == list(expected.index.astype(str))
    assert list(found.columns) == list(expected.columns.astype(str))
    np.testing.assert_array_equal(found, expected.to_numpy(found.dtypes.iloc[0]))


def between(path, begin, end):
    return io.StringIO(path.read_text().partition(begin)[2].partition(end)[0])


def test_every_matrix_of_the_methylation_cohorts(real_data, read):
    checked = 0
    for path in sorted(real_data.glob("methylation/[tr]*/*.tsv.gz")):
        name = path.name.removesuffix(".tsv.gz")
        if name in ("samples", "probes", "published_limma_voom"):
            continue
        kind = "methylation" if name == "betas" else "table" if "rosmap" in str(path) else "expression"
        options = {"annotation": path.with_name("probes.tsv.gz")} if name == "betas" else {}
        options |= {"scale": "log"} if kind == "expression" and "counts" not in name else {}
        found = read(
            path, kind, read_sheet(path.with_name("samples.tsv.gz"))["sample"].tolist(), **options
        ).values
        expected = plain(path)
        if kind == "expression":
            expected = expected.rename(
                index=lambda gene: gene.split(".")[0] if gene.startswith("ENSG") else gene
            )
            expected = expected[~expected.index.duplicated() & ~expected.index.str.startswith("ENSGR")]
        assert_same(found, expected.T)
        checked += 1
    assert checked == 16


@pytest.mark.parametrize(
    ("name", "options", "transposed"),
    [
        ("isomir/tcga_kidney_mirna/counts.tsv.gz", {}, False),
        ("nmr/crc_serum/colorectal_cancer_nmr.csv", {"sep": ","}, False),
        ("nmr/rcc_urine/spectra_0.002ppm.tsv.gz", {}, False),
        ("nmr/serum_cpmg_fids/pepsnmr_processed_500bins.tsv.gz", {}, False),
        ("nmr/lung_gcms/sample_metabolites_test.txt", {"usecols": range(193)}, True),
        ("nmr/lung_gcms/sample_metabolites_training_excol_fix.csv", {"sep": ","}, True),
        ("nmr/formats/ST000002_AN000002_clean.csv", {"skiprows": [1]}, True),
        ("methylation/rosmap_mogonet/mrna.tsv.gz", {}, True),
    ],
)
def test_tables_need_no_option(name, options, transposed, real_data, read):
    expected = plain(real_data / name, **options).select_dtypes("number").rename(columns=str.strip)
    assert_same(read(real_data / name).values, expected.T if transposed else expected)


@pytest.mark.parametrize(
    "name", ["MTBLS161", "MTBLS547", "ST000369", "ST001047", pytest.param("MTBLS90", marks=pytest.mark.slow)]
)
def test_data_and_peak_workbooks(name, real_data, read):
    path = real_data / f"nmr/mendez2019/{name}.xlsx"
    with warnings.catch_warnings(action="ignore"):
        sheets = pd.read_excel(path, sheet_name=None, na_values=[-99, ".", " "])
    data, peaks = (
        sheets["Data"].dropna(subset="SampleID").set_index("SampleID"),
        sheets["Peak"].dropna(subset="Name"),
    )
    layer = read(path)
    assert_same(layer.values, data[peaks["Name"]])
    assert layer.annotation["name"].tolist() == [str(label).strip() for label in peaks["Label"]]
    assert read_sheet(path)["Class"].count() == data["Class"].count()


def test_a_workbook_with_numeric_metadata(real_data, read):
    path = real_data / "nmr/rcc_urine/binned_NMRfeatures_22JAN2020.xlsx"
    expected = pd.read_excel(path).set_index("Run_ID").iloc[:, 11:]
    assert_same(read(path, samples=read_sheet(path)["Run_ID"].tolist()).values, expected)


def test_mwtab_and_isatab(real_data, read):
    for name, skipped, factor, counts in [
        ("ST000002_AN000002", [2], "Transplantation", [6, 6]),
        ("ST000022_AN000041", [], "Disease Status", [20, 16]),
    ]:
        path = real_data / f"nmr/formats/{name}.txt"
        table = between(path, "_DATA_START", "MS_METABOLITE_DATA_END" if skipped else "NMR_BINNED_DATA_END")
        assert_same(read(path).values, plain(table, skiprows=skipped).T)
        assert read_sheet(path)[factor].value_counts().tolist() == counts
    study = real_data / "nmr/isatab_mtbls1"
    sheet = read_sheet(study)
    assert sheet["Factor Value[Metabolic syndrome]"].value_counts().tolist() == [84, 48]
    buckets = plain(next(study.glob("m_*")), index_col="chemical_shift").iloc[:, 17:]
    assert_same(read(study).values, buckets[buckets.index.notna() & ~buckets.index.duplicated()].T)


def test_expression_formats(real_data, read):
    folder = real_data / "methylation/formats"
    sheet = folder / "gdc_sample_sheet_lusc_dotted_headers.tsv"
    genes = real_data / "methylation/annotation/gencode_v22_genes.tsv.gz"
    layer = read(folder / "gdc_download", "expression", file_sheet=sheet, annotation=genes)
    assert layer.annotation.loc["ENSG00000141510"].tolist() == ["TP53", "chr17"]
    for path in folder.glob("gdc_download/*/*.gz"):
        counts = plain(path, header=None)[1].filter(like="ENSG0")
        np.testing.assert_array_equal(
            layer.values.loc[plain(sheet).loc[path.parent.name, "Sample.ID"]], counts
        )
    path = folder / "featureCounts.txt.gz"
    assert_same(
        read(path, "expression").values,
        plain(path, skiprows=1).iloc[:, 5:].T.rename(index=lambda bam: bam[-9:-4]),
    )
    path = folder / "star_gene_counts_gdc_tool_expected_output.tsv.gz"
    counts = plain(path, skiprows=1)["unstranded"].filter(like="ENSG")
    assert (
        read(path, "expression").values.iloc[0].to_dict()
        == counts.groupby(counts.index.str[:15]).sum().to_dict()
    )


def test_methylation_formats(real_data, read):
    folder = real_data / "methylation/formats"
    path = folder / "GSE158089_series_matrix_truncated.txt"
    assert_same(read(path, "methylation").values, plain(between(path, "table_begin", "!series")).T)
    assert read_sheet(path)["developmental stage"].nunique() == 3
    for path, skipped in [(next(folder.glob("jhu*")), 1), (folder / "gdc_hg38_liftover_head.txt", 0)]:
        betas = plain(path, skiprows=skipped).iloc[:, 0]
        np.testing.assert_array_equal(read(path, "methylation").values.iloc[0], np.float32(betas))
    signals = plain(path := folder / "GSE72120_signal_intensities_head.txt.gz", index_col=1)
    methylated, unmethylated, p = (signals.iloc[:, start::3].to_numpy().T for start in (2, 1, 3))
    expected = np.where(p > 0.01, np.nan, methylated / (methylated + unmethylated + 100))
    np.testing.assert_allclose(read(path, "methylation").values, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "cohort", "columns"),
    [
        (
            "formats/xena_illuminaMethyl27_hg38_GDC.probeMap.gz",
            "tcga_brca_27k_chr17",
            ["chrom", "chromStart"],
        ),
        ("annotation/hm27.tsv.gz", "tcga_brca_27k_chr17", ["chr", "pos"]),
        pytest.param(
            "annotation/hm450_hg19.tsv.gz", "tcga_coad_450k_chr21", ["chr", "pos"], marks=pytest.mark.slow
        ),
    ],
)
def test_probe_maps(name, cohort, columns, real_data, read):
    path = real_data / "methylation" / name
    layer = read(real_data / "methylation" / cohort / "betas.tsv.gz", "methylation", annotation=path)
    places = plain(path)[columns]
    places = places[places.index.isin(layer.values.columns) & (places[columns[1]] > 0)]
    assert layer.annotation[["chr", "pos"]].to_numpy().tolist() == places.to_numpy().tolist()


def test_sample_sheets_and_manifests(real_data, read):
    folder = real_data / "methylation/formats"
    for path in [*folder.glob("gdc_sample_sheet*"), *real_data.glob("isomir/*/gdc_sample_sheet*")]:
        expected = plain(path, index_col=None)
        assert read_sheet(path).equals(expected.drop_duplicates(expected.columns[6], ignore_index=True))
    for name, skipped in [("champ", 6), ("GSE69852", 0)]:
        path = folder / f"illumina_samplesheet_{name}.csv"
        assert (
            read_sheet(path).drop(columns="Basename").equals(pd.read_csv(path, skiprows=skipped, dtype=str))
        )
    for name in (
        "gdc_manifest.2024-08-06.txt",
        "gdc_download/MANIFEST.txt",
        "gdc_api/files_response_01.json",
    ):
        with pytest.raises(InputError, match=r"GDC manifest|JSON"):
            read(folder / name, "expression")
