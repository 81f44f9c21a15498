"""Public MetaboLights studies, from the EBI's file server: the ISA-Tab files and metabolite tables."""

import html
import re
from pathlib import Path
from urllib.parse import quote, unquote

from oncoflow.errors import InputError
from oncoflow.notices import notify
from oncoflow.sources.metabolomics import enter_tables, label_column, patient_column
from oncoflow.sources.study_entry import Fetched, cohort_folder
from oncoflow.sources.transfer import Connection, NotFound, Progress, Remote, connect, safe_name
from oncoflow.tables.sheets import isatab
from oncoflow.tables.sheets.sheet import read_sheet

STUDIES = "https://ftp.ebi.ac.uk/pub/databases/metabolights/studies/public"


def fetch_metabolights(
    accession: str,
    *,
    workspace: Path = Path(),
    name: str | None = None,
    label: str | None = None,
    positive: str | None = None,
    base_url: str | None = None,
    progress: Progress | None = None,
) -> Fetched:
    """Download a study such as MTBLS1, and add it with a layer for each metabolite table."""
    accession = accession.upper()
    if not re.fullmatch("MTBLS[0-9]+", accession):
        raise InputError(f"{accession!r} is no MetaboLights accession. They look like MTBLS1.")
    name = name or accession.lower()
    # The accession keeps apart the files of two studies that were tried under one name.
    folder = cohort_folder(workspace, "metabolights", name) / accession
    with connect(base_url) as connection:
        files = _files(connection, accession, folder)
        connection.download(files, progress)
    path = isatab.sample_file(folder)
    sheet = read_sheet(path)
    if "Sample Name" not in sheet:
        raise InputError(f"{path} has no column 'Sample Name', which ISA-Tab requires.")
    factors = {
        found[1]: column for column in sheet if (found := re.fullmatch(r"Factor Value ?\[(.*)\]", column))
    }
    tables = [file.path for file in files if file.path.name.startswith("m_")]
    named = {
        "metabolites" + (f"_{at}" if len(tables) > 1 else ""): table for at, table in enumerate(tables, 1)
    }
    material = " ".join(
        sheet.get("Characteristics[Organism part]", sheet["Sample Name"][:0]).dropna().unique()
    )
    samples = {
        "path": path,
        "id": "Sample Name",
        "patient": patient_column(sheet, "Source Name"),
        "label": label_column(sheet, factors, label),
        "positive": positive,
    }
    return enter_tables(workspace, name, sheet, samples=samples, files=named, material=material)


def _files(connection: Connection, accession: str, folder: Path) -> list[Remote]:
    study = f"{STUDIES}/{accession}"
    try:
        index = connection.text(f"{study}/")
    except NotFound:
        raise InputError(f"MetaboLights has no public study {accession}. Check the accession.") from None
    links = {unquote(html.unescape(link)) for link in re.findall(r'href="(?:\./)?([isam]_[^"/?]+)"', index)}
    names = sorted(safe_name(link) for link in links if link.endswith((".txt", ".tsv")))
    if not {"i", "s", "m"} <= {file[0] for file in names}:
        raise InputError(f"{accession} lacks an investigation file, a sample file or a table of metabolites.")
    try:
        sums = connection.json(f"{study}/HASHES/metadata_sha256.json")
    except NotFound:
        sums = {}
    sums = sums if isinstance(sums, dict) else {}
    if unverified := [file for file in names if not sums.get(file)]:
        notify(f"{accession} publishes no checksum for {len(unverified)} of its files.")
    return [
        Remote(
            f"{study}/{quote(file)}",
            folder / file,
            checksum=None if file in unverified else ("sha256", str(sums[file])),
        )
        for file in names
    ]
