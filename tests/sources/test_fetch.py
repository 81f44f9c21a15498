"""Fetching, against replies shaped as each service documents them. Every request goes to loopback."""

import gzip
import hashlib
import json
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from oncoflow.cli.fetch import app
from oncoflow.config.study import Params
from oncoflow.errors import InputError
from oncoflow.ingest.join import read_cohort
from oncoflow.notices import collect_notices
from oncoflow.sources import fetch_gdc, fetch_metabolights, fetch_workbench, gdc, study_entry
from oncoflow.tables.files.yaml_file import read_yaml

MANIFEST = "/zhou-lab/InfiniumAnnotationV1/raw/main/Anno/HM450/HM450.hg38.manifest.gencode.v36.tsv.gz"
MIRBASE = "/download_version_genome_files/21/hsa.gff3"
STUDY = "/pub/databases/metabolights/studies/public/MTBLS7"
CONTENTS = {
    "Gene Expression Quantification": "gene_id\tgene_name\tunstranded\nENSG00000000001.1\tAAA\t{}\n",
    "Methylation Beta Value": "cg00000001\t0.{}\ncg00000002\tNA\n",
    "Isoform Expression Quantification": "miRNA_ID\tread_count\nhsa-let-7a-1\t{}\n",
}
ALIQUOTS = [
    ("TCGA-KIRC", "TCGA-AA-0001-01A-11R-A100-07", "Primary Tumor", "Frozen"),
    ("TCGA-KIRC", "TCGA-AA-0001-01A-11R-A200-07", "Primary Tumor", "Frozen"),
    ("TCGA-KIRC", "TCGA-AA-0001-01B-11R-A300-07", "Primary Tumor", "FFPE"),
    ("TCGA-KIRC", "TCGA-AA-0001-11A-11R-A100-07", "Solid Tissue Normal", "Frozen"),
    ("TCGA-KIRC", "TCGA-AA-0002-01A-11R-A100-07", "Primary Tumor", "Frozen"),
    ("TCGA-KIRP", "TCGA-BB-0003-01A-11R-A100-07", "Primary Tumor", "Frozen"),
    ("TCGA-KICH", "TCGA-CC-0004-01A-11R-A100-07", "Primary Tumor", "Frozen"),
]


def cohort_of(name):
    study = Params.checked(read_yaml("params.yaml"), where="params.yaml").studies[name]
    return read_cohort(study.samples, study.layers)


@pytest.fixture
def tiny_classes(monkeypatch):
    monkeypatch.setattr(study_entry, "FEWEST_PATIENTS", 1)


@pytest.fixture
def hits(service, monkeypatch, tiny_classes):
    """A GDC of seven aliquots, each with three assays; a file's values are its aliquot's position."""
    monkeypatch.setattr(gdc, "PAGE_SIZE", 2)
    listed = []
    for data_type, content in CONTENTS.items():
        for at, (project, aliquot, sample_type, preservation) in enumerate(ALIQUOTS):
            file_id, body = f"{data_type[0]}{at}", content.format(at + 1).encode()
            service.replies[f"/data/{file_id}"] = body
            sample = {
                "submitter_id": aliquot[:16],
                "sample_type": sample_type,
                "preservation_method": preservation,
            }
            sample["portions"] = [{"analytes": [{"aliquots": [{"submitter_id": aliquot}]}]}]
            case = {"submitter_id": aliquot[:12], "project": {"project_id": project}, "samples": [sample]}
            file = {
                "file_id": file_id,
                "file_name": f"{file_id}.txt",
                "file_size": len(body),
                "data_type": data_type,
            }
            listed.append(file | {"md5sum": hashlib.md5(body).hexdigest(), "cases": [case]})

    def page(query):
        wanted = {
            part["content"]["field"]: part["content"]["value"]
            for part in json.loads(query["filters"])["content"]
        }
        assert wanted["access"] == ["open"]
        found = [hit for hit in listed if hit["data_type"] in wanted["data_type"]]
        found = [
            hit
            for hit in found
            if hit["cases"][0]["project"]["project_id"] in wanted["cases.project.project_id"]
        ]
        shown = found[int(query["from"]) :][: int(query["size"])]
        pagination = {
            "count": len(shown),
            "total": len(found),
            "size": int(query["size"]),
            "from": int(query["from"]),
        }
        return json.dumps({"data": {"hits": shown, "pagination": pagination}, "warnings": {}}).encode()

    service.replies["/files"] = page
    service.replies[MIRBASE] = b"chr1\t.\tmiRNA_primary_transcript\t1\t80\n"
    service.replies[MANIFEST] = gzip.compress(
        b"CpG_chrm\tCpG_beg\tprobeID\nchr1\t9\tcg00000001\nchr1\t19\tcg00000002\n"
    )
    return listed


def kirc(service, **options):
    return fetch_gdc(["tcga-kirc"], **{"assays": ["expression"], "base_url": service.url} | options)


def test_a_gdc_project_becomes_a_study_that_can_be_read(service, hits, workspace):
    steps = []
    fetched = kirc(service, assays=["expression", "methylation"], progress=lambda *step: steps.append(step))
    cohort = cohort_of("kirc")
    assert fetched.classes == {"normal": 1, "tumour": 2}
    assert cohort.design.classes == ["normal", "tumour"]
    # The later plate of the two aliquots, and not the FFPE vial.
    expected = {"TCGA-AA-0001-01A": 2, "TCGA-AA-0001-11A": 4, "TCGA-AA-0002-01A": 5}
    assert cohort.layers["expression"].values["ENSG00000000001"].to_dict() == expected
    assert cohort.layers["methylation"].annotation["pos"].tolist() == [10, 20]
    assert cohort.batches.tolist() == ["A200", "A100", "A100"]
    assert steps == [(done, 6) for done in range(7)]
    assert "# Our studies" in Path("params.yaml").read_text()
    with pytest.raises(InputError, match="already has a study named 'kirc'"):
        kirc(service)


def test_one_command_fetches_the_three_kidney_projects(service, hits, workspace):
    result = CliRunner().invoke(
        app, ["gdc", "kidney", "--assay", "isomir", "--base-url", service.url], catch_exceptions=False
    )
    assert "'KICH' (1), 'KIRC' (2), 'KIRP' (1), 'normal' (1)" in result.output
    layer = Params.checked(read_yaml("params.yaml"), where="params.yaml").studies["kidney"].layers["isomir"]
    assert layer.annotation.read_bytes() == service.replies[MIRBASE]
    assert len(list(layer.path.glob("*/*.txt"))) == len(layer.file_sheet.read_text().splitlines()) - 1 == 5


@pytest.mark.parametrize(
    "faults", [[503, 429], ["corrupt"], ["cut"], ["cut", "no ranges"], ["cut", "corrupt"]]
)
def test_passing_faults_are_retried(faults, service, hits, workspace):
    service.faults["/data/G4"], service.faults["/files"] = list(faults), [502, "corrupt"]
    kirc(service)
    assert Path("data/gdc/kirc/expression/G4/G4.txt").read_bytes() == service.replies["/data/G4"]
    ranges = [asked for path, asked in service.requests if path == "/data/G4"]
    assert ranges[1] == (f"bytes={len(service.replies['/data/G4']) // 2}-" if faults[0] == "cut" else None)


@pytest.mark.parametrize("status", [400, 403, 416, 500, 501, 503])
def test_a_server_that_refuses_every_range_sends_the_whole_file(status, service, hits, workspace):
    service.faults["/data/G4"], service.range_status = ["cut"], status
    kirc(service)
    assert Path("data/gdc/kirc/expression/G4/G4.txt").read_bytes() == service.replies["/data/G4"]


def sample_of(hit):
    return hit["cases"][0]["samples"][0]


def sheet_of(service):
    kirc(service)
    return pd.read_csv("data/gdc/kirc/samples.csv", dtype=str, keep_default_na=False, index_col="sample")


def test_without_sample_type_a_blood_normal_does_not_oust_an_ffpe_tumour(service, hits, workspace):
    for hit in hits:
        is_normal = "Normal" in sample_of(hit).pop("sample_type")
        sample_of(hit).update(tissue_type="Tumor", specimen_type="Solid Tissue", tumor_descriptor="Primary")
        if is_normal:
            sample_of(hit).update(
                tissue_type="Normal", specimen_type="Buffy Coat", tumor_descriptor="Not Applicable"
            )
    del hits[:2]
    assert sheet_of(service)["sample_type"].to_dict() == {
        "TCGA-AA-0001-01B": "Primary Tumor",
        "TCGA-AA-0001-11A": "Buffy Coat Normal",
        "TCGA-AA-0002-01A": "Primary Tumor",
    }


@pytest.mark.parametrize(
    "model",
    [
        {"sample_type": "Primary Xenograft Tissue"},
        {"sample_type": "Next Generation Cancer Model"},
        {"specimen_type": "3D Organoid"},
        {"specimen_type": "2D Modified Conditionally Reprogrammed Cells"},
        {"tumor_descriptor": "Xenograft"},
    ],
)
def test_models_of_a_tumour_are_no_tumours(model, service, hits, workspace):
    sample_of(hits[4]).update(model, tissue_type="Tumor")
    assert list(sheet_of(service).index) == ["TCGA-AA-0001-01A", "TCGA-AA-0001-11A"]


def test_the_gdcs_annotations_are_heeded(service, hits, workspace):
    unusable = {"category": "Item flagged DNU", "status": "Approved", "entity_submitter_id": ALIQUOTS[1][1]}
    treated = {"category": "Neoadjuvant therapy", "entity_submitter_id": "TCGA-AA-0001"}
    for hit in hits[:4]:
        hit["cases"][0]["annotations"] = [unusable, treated]
    sample_of(hits[3])["annotations"] = [{"category": "Tumor type incorrect", "status": "Rescinded"}]
    sample_of(hits[4])["annotations"] = [{"category": "Tumor class but appears normal"}]
    with collect_notices() as notices:
        sheet = sheet_of(service)
    assert sheet["prior_therapy"].to_dict() == {"TCGA-AA-0001-01A": "yes", "TCGA-AA-0001-11A": "yes"}
    # The other aliquot of the sample takes the place of the flagged one.
    assert cohort_of("kirc").layers["expression"].values["ENSG00000000001"].tolist() == [1, 4]
    assert any("'TCGA-AA-0002-01A'" in notice and "appears normal" in notice for notice in notices)


def test_follow_up_is_the_latest_contact_wherever_the_gdc_keeps_it(service, hits, workspace):
    hits[1]["cases"][0] |= {
        "demographic": {"vital_status": "Alive", "days_to_death": None},
        "diagnoses": [{"days_to_last_follow_up": None}, {"days_to_last_follow_up": 700.0}],
        "follow_ups": [{"days_to_follow_up": 1204}, {"days_to_follow_up": 30}, {}],
    }
    hits[3]["cases"][0] |= {
        "demographic": {"vital_status": "Not Reported"},
        "follow_ups": [{"days_to_follow_up": -7}],
    }
    hits[4]["cases"][0] |= {
        "demographic": {"vital_status": "Dead", "days_to_death": 0},
        "diagnoses": [{"days_to_last_follow_up": 0.0}],
    }
    follow_up = sheet_of(service)[["vital_status", "days_to_death", "days_to_last_follow_up"]]
    assert follow_up.to_numpy().tolist() == [["Alive", "", "1204"], ["", "", ""], ["Dead", "0", "0"]]


def test_a_study_of_survival_has_the_tumours_and_their_follow_up(service, hits, workspace):
    for hit in hits[:4]:
        hit["cases"][0] |= {
            "demographic": {"vital_status": "Alive"},
            "follow_ups": [{"days_to_follow_up": 900}],
        }
    hits[4]["cases"][0] |= {"demographic": {"vital_status": "Dead", "days_to_death": 400}}
    assert kirc(service, label="survival").classes == {"Alive": 1, "Dead": 1}
    assert cohort_of("kirc").design.targets[["time", "event"]].to_numpy().tolist() == [[900, 0], [400, 1]]


def test_too_few_patients_are_refused_before_the_download(service, hits, workspace, monkeypatch):
    monkeypatch.setattr(study_entry, "FEWEST_PATIENTS", 2)
    with pytest.raises(InputError, match=r"'normal' \(1\), 'tumour' \(2\). No study was added"):
        kirc(service)
    assert {path for path, _ in service.requests} == {"/files"}


def test_a_failed_fetch_adds_no_study_and_resumes(service, hits, workspace):
    service.faults["/data/G4"] = ["corrupt"] * 3
    with pytest.raises(InputError, match="failed 3 times: the md5 checksum is wrong"):
        kirc(service)
    assert read_yaml("params.yaml") == {"studies": None}
    complete = {f"/data/{path.stem}" for path in workspace.rglob("G?.txt")}
    assert "/data/G4" not in complete
    service.requests.clear()
    kirc(service)
    assert {path for path, _ in service.requests} == {"/files", "/data/G1", "/data/G3", "/data/G4"} - complete


def test_what_the_gdc_lacks_or_refuses_is_named(service, hits, workspace):
    with pytest.raises(InputError, match="no open expression files for 'TCGA-NONE'"):
        fetch_gdc(["TCGA-KIRC", "TCGA-NONE"], assays=["expression"], base_url=service.url)
    with pytest.raises(InputError, match="Did you mean 'methylation'"):
        kirc(service, assays=["methylaton"])
    with pytest.raises(InputError, match="--positive: one of 'TCGA-KIRC'"):
        fetch_gdc(["TCGA-KIRC", "TCGA-KIRP"], assays=["expression"], label="project", base_url=service.url)
    service.faults["/data/G3"] = [403]
    with pytest.raises(InputError, match="403 Forbidden"):
        kirc(service)
    service.replies[MIRBASE] = b"<html>We have moved</html>"
    with pytest.raises(InputError, match=r"save it as data/gdc/kirc/hsa\.v21\.gff3"):
        kirc(service, assays=["isomir"])
    hits[3]["file_name"] = "../../../params.yaml"
    with pytest.raises(InputError, match="no plain file name"):
        kirc(service)


def test_the_gdcs_printed_replies_are_paged_through(service, workspace, real_data):
    # This example is the first page of many, so getting it twice must be noticed.
    reply = json.loads((real_data / "methylation/formats/gdc_api/files_response_03.json").read_text())
    for hit in reply["data"]["hits"]:
        hit["md5sum"] = "0"
        hit["cases"][0] |= {"project": {"project_id": "TCGA-KIRC"}, "samples": [{"submitter_id": "s"}]}
    service.replies["/files"] = json.dumps(reply).encode()
    with pytest.raises(InputError, match="changed while it was being read"):
        kirc(service)


def serve_metabolights(service, files):
    links = "".join(f'<a href="{name.replace(" ", "%20")}">{name}</a>' for name in [*files, "FILES/", "?C=N"])
    service.replies |= {f"{STUDY}/{name}": body for name, body in files.items()} | {
        f"{STUDY}/": links.encode()
    }
    sums = {name: hashlib.sha256(body).hexdigest() for name, body in files.items()}
    service.replies[f"{STUDY}/HASHES/metadata_sha256.json"] = json.dumps(sums).encode()


def test_a_metabolights_study(service, workspace, tiny_classes):
    rows = "".join(f"m{at}\ts{at}\t{'MF'[at // 2]}\t{['control', 'cancer'][at % 2]}\n" for at in range(4))
    header = b"metabolite_identification\tsmallmolecule_abundance_std_error_sub\ts0\ts1\ts2\ts3\n"
    files = {
        "i_Investigation.txt": b"STUDY\n",
        "s_a study.txt": f"Source Name\tSample Name\tFactor Value[Sex]\tFactor Value[Group]\n{rows}".encode(),
        "m_negative.tsv": header + b"urea\t\t\t\t\t\n",
        "m_positive.tsv": header + b"urea\t\t1\t2\t3\t4000\n",
    }
    with pytest.raises(InputError, match="no public study MTBLS7"):
        fetch_metabolights("MTBLS7", base_url=service.url)
    serve_metabolights(service, files)
    service.faults[f"{STUDY}/m_positive.tsv"] = ["corrupt"]
    study = fetch_metabolights("mtbls7", base_url=service.url).study
    assert (study["samples"]["label"], study["samples"]["positive"]) == ("Factor Value[Group]", "cancer")
    assert [layer["transform"] for layer in study["layers"].values()] == ["log"]
    assert cohort_of("mtbls7").layers["metabolites_2"].values["urea"].tolist() == [1, 2, 3, 4000]
    del service.replies[f"{STUDY}/HASHES/metadata_sha256.json"]
    by_sex = fetch_metabolights("MTBLS7", name="sex", label="Sex", positive="F", base_url=service.url)
    assert by_sex.classes == {"F": 2, "M": 2}


def test_only_classes_and_tables_that_can_be_run_enter_the_study(service, workspace):
    def table(names):
        values = "\t".join(str(at + 1) for at in range(len(names)))
        header = "\t".join(["metabolite_identification", "smallmolecule_abundance_std_error_sub", *names])
        return f"{header}\nurea\t\t{values}\n".encode()

    groups = {f"s{at}": group for at, group in enumerate(["cancer", "control"] * 4 + ["QC"])}
    rows = "".join(f"{sample}\t{group}\n" for sample, group in groups.items())
    files = {
        "i_Investigation.txt": b"STUDY\n",
        "s_study.txt": f"Sample Name\tFactor Value[Group]\n{rows}".encode(),
        "m_1.tsv": table(["spot_a", "spot_b"]),
    }
    serve_metabolights(service, files)
    with pytest.raises(InputError, match="no table of values that can be read"):
        fetch_metabolights("MTBLS7", base_url=service.url)
    assert read_yaml("params.yaml") == {"studies": None}
    serve_metabolights(service, files | {"m_2.tsv": table(list(groups)), "m_3.tsv": table(["s0", "s1"])})
    fetched = fetch_metabolights("MTBLS7", base_url=service.url)
    assert list(fetched.study["layers"]) == ["metabolites_2"]
    assert cohort_of("mtbls7").design.labels.value_counts().to_dict() == {"cancer": 4, "control": 4}


def mwtab(values):
    factors = "".join(
        f"SUBJECT_SAMPLE_FACTORS\t-\ts{at}\tDiet:{['fat', 'lean'][at % 2]}\t\n" for at in range(4)
    )
    table = f"MS_METABOLITE_DATA_START\nSamples\ts0\ts1\ts2\ts3\nurea\t{values}\nMS_METABOLITE_DATA_END\n"
    return f"#METABOLOMICS WORKBENCH\n{factors}{table}#END\n".encode()


def test_a_workbench_study(service, workspace, tiny_classes):
    analyses = "/rest/study/study_id/ST000007/analysis"
    service.replies[analyses] = b"[]"
    with pytest.raises(InputError, match="no public analysis for ST000007"):
        fetch_workbench("ST000007", base_url=service.url)
    service.replies[analyses] = json.dumps(
        {str(at): {"analysis_id": f"AN00000{at}"} for at in (1, 2)}
    ).encode()
    service.replies["/rest/study/analysis_id/AN000001/mwtab/txt"] = mwtab("1\t2\t3\t4")
    service.replies["/rest/study/analysis_id/AN000002/mwtab/txt"] = mwtab("5\t6\t7\t8")
    service.faults["/rest/study/analysis_id/AN000002/mwtab/txt"] = ["cut", "corrupt"]
    with pytest.raises(InputError, match="--positive: one of 'fat', 'lean'"):
        fetch_workbench("ST000007", base_url=service.url)
    fetch_workbench("ST000007", positive="fat", base_url=service.url)
    layers = cohort_of("st000007").layers
    assert {name: layer.values["urea"].sum() for name, layer in layers.items()} == {
        "an000001": 10,
        "an000002": 26,
    }


def test_real_metabolomics_studies_become_nmr_studies(service, workspace, real_data):
    serve_metabolights(
        service, {path.name: path.read_bytes() for path in real_data.glob("nmr/isatab_mtbls1/?_*")}
    )
    service.replies["/rest/study/study_id/ST000022/analysis"] = (
        b'{"study_id": "ST000022", "analysis_id": "AN000041"}'
    )
    service.replies["/rest/study/analysis_id/AN000041/mwtab/txt"] = (
        real_data / "nmr/formats/ST000022_AN000041.txt"
    ).read_bytes()
    for fetched, classes in [
        (fetch_metabolights("MTBLS7", base_url=service.url), {"Control Group": 84, "diabetes mellitus": 48}),
        (fetch_workbench("ST000022", base_url=service.url), {"Control": 20, "Cases": 16}),
    ]:
        (layer,) = fetched.study["layers"].values()
        assert (layer["kind"], layer["biofluid"]) == ("nmr", "urine")
        labels = cohort_of(fetched.name).design.labels
        assert list(labels.value_counts(sort=False).items()) == list(classes.items())
