"""Finding the parts of an ISA-Tab study, as MetaboLights serves it."""

from collections.abc import Collection
from pathlib import Path

from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.tables.sheets.text_table import read_text_table


def is_study(folder: Path) -> bool:
    return any(folder.rglob("i_*.txt")) and any(folder.rglob("s_*.txt"))


def sample_file(path: Path) -> Path:
    """The study's s_ file, given its folder or its investigation file; any other path as it is."""
    return _part(path, "s_*.txt")


def assignment_file(path: Path) -> Path:
    """The study's MAF, given its folder or its investigation file; any other path as it is."""
    return _part(path, "m_*.tsv")


def _part(path: Path, pattern: str) -> Path:
    folder = path.parent if path.name.lower() == "i_investigation.txt" else path
    if not (folder.is_dir() and is_study(folder)):
        return path
    found = sorted(folder.rglob(pattern))
    if len(found) != 1:
        names = some(file.name for file in found) or "none"
        raise InputError(
            f"{folder} is an ISA-Tab study with {len(found)} files like {pattern} ({names}). Name one."
        )
    return found[0]


def sample_names(assignments: Path, ids: Collection[str], known: Collection[str]) -> dict[str, str]:
    """Where a MAF is headed by the names of assays, the sample of each, from the a_ files beside it."""
    if not assignments.match("m_*.tsv") or not known or not set(ids).isdisjoint(known):
        return {}
    for path in sorted(assignments.parent.glob("a_*.txt")):
        assays = read_text_table(path)
        for column in assays.filter(like="Assay Name") if "Sample Name" in assays else ():
            pairs = assays[assays[column].isin(ids)].drop_duplicates([column, "Sample Name"])
            if len(pairs) and pairs[column].is_unique:
                notify(f"{assignments.name}: assay names were replaced by the sample names in {path.name}.")
                # A sample that was run twice, as a QC is, keeps the names of its assays.
                pairs = pairs.drop_duplicates("Sample Name", keep=False)
                return dict(zip(pairs[column], pairs["Sample Name"], strict=True))
    return {}
