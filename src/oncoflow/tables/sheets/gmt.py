"""GMT files: on each line a set's name, a description and its members, between tabs."""

from pathlib import Path

from oncoflow.errors import InputError
from oncoflow.tables.files.streams import bounded_lines, open_text


def read_gmt(path: Path) -> dict[str, set[str]]:
    """Each set's members, in lower case. Lines that share a name are one set."""
    sets: dict[str, set[str]] = {}
    with open_text(path) as text:
        for number, line in enumerate(bounded_lines(text, path), 1):
            if not line.strip() or line.startswith("#"):
                continue
            name, *cells = (cell.strip().strip('"') for cell in line.split("\t"))
            if not cells:
                raise InputError(
                    f"{path}, line {number}: no tab follows {name[:40]!r}. In a GMT file, tabs part a set's "
                    "name, its description and each of its members."
                )
            sets.setdefault(name, set()).update(member.casefold() for member in cells[1:] if member)
    if not any(sets.values()):
        raise InputError(f"{path} has no set with members. Give each line a name, a description and members.")
    return sets
