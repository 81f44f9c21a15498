"""Studies of the Metabolomics Workbench, from its REST service: an mwTab file for each analysis."""

import re
from pathlib import Path

import pandas as pd

from oncoflow.errors import InputError
from oncoflow.sources.metabolomics import enter_tables, label_column, patient_column
from oncoflow.sources.study_entry import Fetched, cohort_folder
from oncoflow.sources.transfer import Connection, Progress, Remote, connect
from oncoflow.tables.files.streams import open_text
from oncoflow.tables.files.writing import write_csv
from oncoflow.tables.sheets.sheet import read_sheet

REST = "https://www.metabolomicsworkbench.org/rest/study"


def fetch_workbench(
    accession: str,
    *,
    workspace: Path = Path(),
    name: str | None = None,
    label: str | None = None,
    positive: str | None = None,
    base_url: str | None = None,
    progress: Progress | None = None,
) -> Fetched:
    """Download a study such as ST000369, or one analysis such as AN000603, with a layer for each analysis."""
    accession = accession.upper()
    if not re.fullmatch("(ST|AN)[0-9]{6}", accession):
        raise InputError(
            f"{accession!r} is no Workbench study or analysis. They look like ST000369 and AN000603."
        )
    name = name or accession.lower()
    folder = cohort_folder(workspace, "workbench", name)
    with connect(base_url) as connection:
        analyses = [accession] if accession.startswith("AN") else _analyses(connection, accession)
        files = {analysis.lower(): folder / f"{analysis}.txt" for analysis in analyses}
        # The Workbench publishes no checksums, but a whole file has this line near its end.
        remotes = [
            Remote(f"{REST}/analysis_id/{path.stem}/mwtab/txt", path, marker=b"#END")
            for path in files.values()
        ]
        connection.download(remotes, progress)
    sheet = pd.concat(map(read_sheet, files.values())).groupby("sample", as_index=False, sort=False).first()
    write_csv(sheet, folder / "samples.csv")
    factors = {column: column for column in sheet if column not in ("sample", "subject")}
    with open_text(remotes[0].path) as text:
        material = " ".join(line for line in text if line.startswith("CO:SAMPLE_TYPE"))
    # Read back, since labels such as '+ drug' are written in a form that is safe in a spreadsheet.
    sheet = read_sheet(folder / "samples.csv")
    samples = {
        "path": folder / "samples.csv",
        "id": "sample",
        "patient": patient_column(sheet, "subject"),
        "label": label_column(sheet, factors, label),
        "positive": positive,
    }
    return enter_tables(workspace, name, sheet, samples=samples, files=files, material=material)


def _analyses(connection: Connection, study: str) -> list[str]:
    """The service gives one record bare, several under the keys 1, 2, ..., and none as an empty list."""
    reply = connection.json(f"{REST}/study_id/{study}/analysis")
    records = [reply, *reply.values()] if isinstance(reply, dict) else []
    ids = {str(record.get("analysis_id")) for record in records if isinstance(record, dict)}
    analyses = sorted(found for found in ids if re.fullmatch("AN[0-9]{6}", found))
    if not analyses:
        raise InputError(
            f"The Metabolomics Workbench has no public analysis for {study}. Check the accession."
        )
    return analyses
