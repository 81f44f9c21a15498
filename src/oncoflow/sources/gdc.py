"""Open-access cohorts from the NCI's Genomic Data Commons, through its `files` and `data` endpoints."""

import json
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from oncoflow.errors import InputError, some, suggestion
from oncoflow.notices import collect_notices, notify
from oncoflow.sources.gdc_records import FIELDS, described
from oncoflow.sources.study_entry import Fetched, class_settings, cohort_folder, enter_study
from oncoflow.sources.transfer import Connection, Progress, Remote, connect, safe_name
from oncoflow.tables.files.writing import write_csv
from oncoflow.tables.sheets.sample_ids import match_samples, tcga_patient

API = "https://api.gdc.cancer.gov"
PAGE_SIZE = 500
GROUPS = {"KIDNEY": ("TCGA-KIRC", "TCGA-KIRP", "TCGA-KICH")}

_ASSAYS = {
    "expression": {"data_type": "Gene Expression Quantification", "analysis.workflow_type": "STAR - Counts"},
    "methylation": {"data_type": "Methylation Beta Value"},
    "isomir": {"data_type": "Isoform Expression Quantification"},
}
# Each array's name at the GDC, and its manifest from the authors of SeSAMe, the GDC's pipeline.
_PLATFORMS = {
    "450k": ("Illumina Human Methylation 450", "HM450/HM450.hg38.manifest.gencode.v36.tsv.gz"),
    "27k": ("Illumina Human Methylation 27", "HM27/HM27.hg38.manifest.gencode.v36.tsv.gz"),
    "epic": ("Illumina Methylation Epic", "EPIC/EPIC.hg38.manifest.gencode.v36.tsv.gz"),
    "epic2": ("Illumina Methylation Epic v2", "EPICv2/EPICv2.hg38.manifest.gencode.v41.tsv.gz"),
}
_MANIFESTS = "https://github.com/zhou-lab/InfiniumAnnotationV1/raw/main/Anno/"
_MIRBASE = "https://www.mirbase.org/download_version_genome_files/21/hsa.gff3"
_GZIP_MAGIC = b"\x1f\x8b\x08"
_FOLLOW_UP = ("vital_status", "days_to_death", "days_to_last_follow_up")
_LABELS = ("tissue", "project", "class", "project_tissue", "sample_type", "survival")
_SURVIVAL = {"time": ["days_to_death", "days_to_last_follow_up"], "event": "vital_status"}


def fetch_gdc(
    projects: Sequence[str],
    *,
    assays: Sequence[str],
    workspace: Path = Path(),
    name: str | None = None,
    label: str | None = None,
    positive: str | None = None,
    platform: str = "450k",
    base_url: str | None = None,
    progress: Progress | None = None,
) -> Fetched:
    """Download these projects' files of these assays, one for each sample, and add their study.

    `label` is a column of the sheet that is written: by default `tissue` (tumour or normal) for one
    project, and `class` (each project's tumours, and all normals together) for several. `survival`
    gives a study of the tumours' overall survival instead.
    """
    _require_known(assays, _ASSAYS, "assay")
    _require_known([platform], _PLATFORMS, "platform")
    _require_known([label or "tissue"], _LABELS, "label")
    name = name or "_".join(project.lower().removeprefix("tcga-") for project in projects)[:64]
    projects = list(
        dict.fromkeys(one for given in projects for one in GROUPS.get(given.upper(), [given.upper()]))
    )
    folder = cohort_folder(workspace, "gdc", name)
    with connect(base_url) as connection:
        listings = {assay: _listing(connection, projects, assay, platform) for assay in assays}
        if is_survival := label == "survival":
            listings = {assay: files[files["tissue"] == "tumour"] for assay, files in listings.items()}
            label, positive = "vital_status", "Dead"
        sheet = _sample_sheet(pd.concat(listings.values()))
        labels = sheet[label or ("tissue" if len(projects) == 1 else "class")]
        # Settled now, so that nobody waits for the download to learn of a missing option.
        measured = {assay: sheet["sample"].isin(files["sample"]) for assay, files in listings.items()}
        outcome, labels, kept = class_settings(labels, sheet["patient"], measured, positive)
        listings = {assay: listings[assay] for assay in kept}
        layers = {}
        for assay in listings:
            annotation = _annotation(connection, assay, platform, folder)
            layers[assay] = {
                "kind": assay,
                "path": folder / assay,
                "file_sheet": folder / f"{assay}_files.csv",
                "annotation": annotation,
            }
        connection.download(
            [
                _remote(file, folder / assay)
                for assay, files in listings.items()
                for file in files.itertuples()
            ],
            progress,
        )
    for assay, files in listings.items():
        columns = {
            "file_id": "File ID",
            "file_name": "File Name",
            "sample": "Sample ID",
            "aliquot": "Aliquot",
        }
        write_csv(files[list(columns)].rename(columns=columns), folder / f"{assay}_files.csv")
    write_csv(sheet, folder / "samples.csv")
    batch = "plate" if sheet["plate"].notna().all() else None
    samples: dict[str, Any] = {
        "path": folder / "samples.csv",
        "id": "sample",
        "patient": "patient",
        "batch": batch,
    }
    samples |= _SURVIVAL if is_survival else outcome
    return enter_study(workspace, name, labels, samples=samples, layers=layers)


def _require_known(given: Sequence[str], known: Collection[str], what: str) -> None:
    for one in given or [""]:
        if one not in known:
            raise InputError(f"Unknown {what} {one!r}. {suggestion(one, known)}")


def _listing(connection: Connection, projects: list[str], assay: str, platform: str) -> pd.DataFrame:
    """The files to download, a row for each sample."""
    wanted = {"access": "open", **_ASSAYS[assay]}
    if assay == "methylation":
        wanted["platform"] = _PLATFORMS[platform][0]
    conditions = {"cases.project.project_id": projects} | {field: [value] for field, value in wanted.items()}
    filters = [
        {"op": "in", "content": {"field": field, "value": values}} for field, values in conditions.items()
    ]
    try:
        rows = [described(hit) for hit in _hits(connection, {"op": "and", "content": filters})]
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise InputError(
            f"The GDC's list of files is not as its documentation has it ({error!r}). Try later."
        ) from None
    if absent := [project for project in projects if all(row["project"] != project for row in rows)]:
        advice = ", or try another --platform" if assay == "methylation" else ""
        raise InputError(
            f"The GDC has no open {assay} files for {some(absent)}. Check the project's id, as in "
            f"TCGA-KIRC{advice}."
        )
    return _one_per_sample(_fit_for_a_cohort(pd.DataFrame(rows), assay), assay)


def _hits(connection: Connection, filters: dict[str, Any]) -> Iterator[dict[str, Any]]:
    query = {"filters": json.dumps(filters), "fields": ",".join(FIELDS), "format": "JSON", "size": PAGE_SIZE}
    seen: set[str] = set()
    while True:
        page = connection.json(f"{API}/files", **query, **{"from": len(seen), "sort": "file_id:asc"})["data"]
        ids = {hit["file_id"] for hit in page["hits"]}
        total = page["pagination"]["total"]
        if not seen.isdisjoint(ids) or (not ids and len(seen) < total):
            raise InputError(
                "The GDC's list of files changed while it was being read. Run the command again."
            )
        seen |= ids
        yield from page["hits"]
        if len(seen) >= total:
            return


def _fit_for_a_cohort(files: pd.DataFrame, assay: str) -> pd.DataFrame:
    fit = files[files["unfit"] == ""]
    # Only tumours were ever embedded in paraffin, so its artefacts would pass for markers.
    has_frozen = ~fit.groupby(["patient", "tissue", "sample_type"])["is_ffpe"].transform("all").astype(bool)
    copies = files.index.isin(fit.index[fit["is_ffpe"] & has_frozen])
    reasons = files["unfit"].mask(copies, "being FFPE copies of frozen samples")
    for reason, samples in files["sample"][reasons != ""].groupby(reasons):
        notify(f"{assay}: left out {len(samples)} file(s), of {some(samples.unique())}, for {reason}.")
    if (reasons != "").all():
        raise InputError(f"All {assay} files were left out, for {' or '.join(reasons.unique())}.")
    return files[reasons == ""]


def _one_per_sample(files: pd.DataFrame, assay: str) -> pd.DataFrame:
    files = files.sort_values(["sample", "file_name"])
    repeated = files[files["sample"].duplicated(keep=False)]
    with collect_notices():
        preferred = files["aliquot"].isin(match_samples(repeated["aliquot"], repeated["sample"]))
    if len(repeated):
        notify(
            f"{assay}: of several files for {some(repeated['sample'].unique())}, the last portion and plate "
            "was kept, or without TCGA barcodes the first file by name."
        )
    return (
        files.loc[preferred.sort_values(ascending=False, kind="stable").index]
        .drop_duplicates("sample")
        .sort_values("sample")
    )


def _sample_sheet(files: pd.DataFrame) -> pd.DataFrame:
    """The plate is that of the first assay that a sample has."""
    files = files.drop_duplicates("sample").sort_values("sample", ignore_index=True)
    study = files["project"].str.removeprefix("TCGA-")
    fields: list[list[str]] = [
        aliquot.split("-") if tcga_patient(aliquot) else [] for aliquot in files["aliquot"]
    ]
    if len(treated := files["patient"][files["prior_therapy"] == "yes"].unique()):
        notify(
            f"The GDC notes an earlier therapy for {len(treated)} patient(s), {some(treated)}. They are "
            "kept; `where: {prior_therapy: 'no'}` under `samples` leaves them out."
        )
    sheet = files[["sample", "patient", "project", "sample_type", "tissue"]].assign(
        **{"class": study.where(files["tissue"] == "tumour", "normal")},
        project_tissue=study + "_" + files["tissue"],
        plate=[parts[5] if len(parts) > 5 else None for parts in fields],
    )
    return sheet.join(
        files[["specimen_type", "tumor_descriptor", "prior_therapy", "annotations", *_FOLLOW_UP]]
    )


def _annotation(connection: Connection, assay: str, platform: str, folder: Path) -> Path | None:
    """STAR's files name their genes themselves."""
    if assay == "expression":
        return None
    if assay == "isomir":
        remote = Remote(_MIRBASE, folder / "hsa.v21.gff3", marker=b"miRNA_primary_transcript")
    else:
        manifest = _PLATFORMS[platform][1]
        remote = Remote(_MANIFESTS + manifest, folder / Path(manifest).name, marker=_GZIP_MAGIC)
    try:
        connection.download([remote], None)
    except InputError as error:
        raise InputError(
            f"{error} If you have this annotation, save it as {remote.path} and run again."
        ) from None
    return remote.path


def _remote(file: Any, folder: Path) -> Remote:
    path = folder / safe_name(file.file_id) / safe_name(file.file_name)
    return Remote(f"{API}/data/{quote(file.file_id)}", path, file.file_size, ("md5", file.md5sum))
