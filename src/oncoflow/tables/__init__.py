"""Reading the files that users bring: sample sheets, matrices, archives and params.yaml."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from oncoflow.tables.archives import unpacked
    from oncoflow.tables.folders import sample_files
    from oncoflow.tables.matrix import read_matrix
    from oncoflow.tables.sample_ids import id_mismatch_hint, match_samples, tcga_patient
    from oncoflow.tables.sheet import read_sheet
    from oncoflow.tables.streams import open_text
    from oncoflow.tables.writing import write_csv
    from oncoflow.tables.yaml_file import add_study, read_yaml

__all__ = [
    "add_study",
    "id_mismatch_hint",
    "match_samples",
    "open_text",
    "read_matrix",
    "read_sheet",
    "read_yaml",
    "sample_files",
    "tcga_patient",
    "unpacked",
    "write_csv",
]

# Resolved on first use, so that reading params.yaml loads no scientific library.
_HOMES = {
    "add_study": "yaml_file",
    "id_mismatch_hint": "sample_ids",
    "match_samples": "sample_ids",
    "open_text": "streams",
    "read_matrix": "matrix",
    "read_sheet": "sheet",
    "read_yaml": "yaml_file",
    "sample_files": "folders",
    "tcga_patient": "sample_ids",
    "unpacked": "archives",
    "write_csv": "writing",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
