"""What GEO, cBioPortal, Illumina and Salmon export, as they export it."""

import numpy as np
import pandas as pd
import pytest

from oncoflow import InputError, read_layer
from oncoflow.assays.methylation.genome import measures_no_methylation
from oncoflow.assays.methylation.manifest import read_manifest
from oncoflow.config.samples import Samples
from oncoflow.ingest.sheet import read_samples
from oncoflow.tables.sheets.sheet import read_sheet

COMMENTS = (
    "#Patient Identifier\tName\tGroup\n#Who\tWhat, in words\tWhich\n#STRING\tSTRING\tNUMBER\n#1\t1\t1\n"
)
SAMPLES = (
    "PATIENT_ID\tSAMPLE_ID\tDIAGNOSIS\nP1\tS1\tcancer\nP1\tS2\tcontrol\nP2\tS3\tcancer\nP9\tS4\tcancer\n"
)
PATIENTS = "PATIENT_ID\tOS_STATUS\tAGE\nP2\t1:DECEASED\t61\nP1\t0:LIVING\t[Not Available]\nP3\t0:LIVING\t40\n"


@pytest.fixture
def write(tmp_path):
    def written(text, name="table.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return written


@pytest.mark.parametrize("comments", [COMMENTS, "", COMMENTS.replace("\n", "\r\n")])
def test_cbioportals_clinical_files_are_headed_by_their_attribute_ids(comments, write):
    samples = read_sheet(write(comments + SAMPLES))
    assert list(samples) == ["PATIENT_ID", "SAMPLE_ID", "DIAGNOSIS"]
    assert samples["SAMPLE_ID"].tolist() == ["S1", "S2", "S3", "S4"]
    assert read_sheet(write(comments + PATIENTS))["AGE"].fillna("").tolist() == ["61", "", "40"]


def test_a_cbioportal_study_gives_each_sample_its_patients_attributes(write, tmp_path):
    write(COMMENTS + SAMPLES, "data_clinical_sample.txt")
    write(COMMENTS + PATIENTS, "data_clinical_patient.txt")
    status = read_sheet(tmp_path).set_index("SAMPLE_ID")["OS_STATUS"].fillna("")
    assert status.to_dict() == {"S1": "0:LIVING", "S2": "0:LIVING", "S3": "1:DECEASED", "S4": ""}
    write(COMMENTS + PATIENTS + "P2\t0:LIVING\t61\n", "data_clinical_patient.txt")
    with pytest.raises(InputError, match="disagree for 'P2'"):
        read_sheet(tmp_path)


def series(write, *lines):
    rows = [("geo_accession", "GSM1", "GSM2"), *lines]
    text = "".join(f'!Sample_{field}\t"{first}"\t"{second}"\n' for field, first, second in rows)
    sheet = read_sheet(write(f'!Series_title\t"x"\n{text}!series_matrix_table_begin\n'))
    return sheet.drop(columns="geo_accession").fillna("").to_dict("list")


def test_geos_own_fields_give_way_to_characteristics(write):
    assert series(
        write,
        ("status", "Public", "Public"),
        ("type", "RNA", "RNA"),
        ("characteristics_ch1", "status: tumor", "Type: liver"),
        ("characteristics_ch1", "Type: HCC", ""),
    ) == {
        "Sample_status": ["Public", "Public"],
        "Sample_type": ["RNA", "RNA"],
        "status": ["tumor", ""],
        "Type": ["HCC", "liver"],
    }


def test_geos_second_channel_and_repeated_characteristics_are_kept(write):
    assert series(
        write,
        ("characteristics_ch1", "tissue: pool", "tissue: pool"),
        ("characteristics_ch2", "tissue: cancer", "tissue: control"),
        ("characteristics_ch2", "drug: A", "drug: A"),
        ("characteristics_ch2", "drug: B", ""),
    ) == {
        "tissue": ["pool"] * 2,
        "tissue:ch2": ["cancer", "control"],
        "drug": ["A", "A"],
        "drug.1": ["B", ""],
    }


@pytest.mark.parametrize("gap", ["[Not Available]", "[Not Evaluated]", "[Discrepancy]", "not reported"])
def test_a_portals_word_for_a_gap_is_no_class(gap, write):
    path = write(f"sample,subtype\nS1,LumA\nS2,{gap}\nS3,Basal\nS4,None\n")
    sheet = read_samples(Samples(path=path, id="sample", label="subtype"))
    assert sheet.samples["label"].tolist() == ["LumA", "Basal", "None"]
    assert sheet.left_out == {"S2": "no label"}


def test_the_27k_manifest_places_its_probes(write):
    path = write(
        "Illumina, Inc.\n[Heading]\nDescriptor File Name,HumanMethylation27_270596_v.1.2.bpm\n[Assay]\n"
        "IlmnID,Name,GenomeBuild,Chr,MapInfo,TSS_Coordinate,Gene_ID,Symbol,Distance_to_TSS\n"
        "cg00000292,cg00000292,36,16,28797601,28797310,GeneID:487,ATP2A1,291\n[Controls]\n1,STAINING,Red,DNP\n"
    )
    probe = read_manifest(path, pd.Index(["cg00000292"])).loc["cg00000292"]
    assert probe.to_dict() == {"chr": "chr16", "pos": 28797601, "gene": "ATP2A1", "promoter": True}


def test_genotyping_and_control_probes_are_told_from_cpgs():
    others = ["rs1019916", "ctl_21630339", "nv-GRCh38-chr1-114713907-114713907-T-A"]
    probes = pd.Index(["cg00000292", "ch.1.101940785F", "RSPO1", *others])
    assert list(probes[measures_no_methylation(probes)]) == others


def test_scaled_counts_are_told_from_values_per_million(write):
    counts = pd.DataFrame(
        np.random.default_rng(0).lognormal(6, 1.5, (10_000, 3)),
        index=pd.Index([f"ENSG{at:011}" for at in range(10_000)], name="gene_id"),
        columns=["a", "b", "c"],
    )
    values = read_layer(write(counts.to_csv()), kind="expression")
    np.testing.assert_allclose(values.to_numpy(), counts.T)
    filtered_tpm = (counts / counts.sum() * 1e6).iloc[:9000]
    with pytest.raises(InputError, match=r"too small for reads.*check_scale: false"):
        read_layer(write(filtered_tpm.to_csv()), kind="expression")
