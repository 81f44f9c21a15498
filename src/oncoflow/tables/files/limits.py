"""How much input is accepted. Each limit lies well above real cohorts, and docs/data.md states it."""

from oncoflow.errors import InputError

MB = 2**20
GB = 2**30

FILE_BYTES = 50 * GB
# Small files of zeros pack far tighter than any cohort, so the ratio applies only past a floor.
PACKING_RATIO = 200
PACKING_FLOOR = 64 * MB
ARCHIVE_FILES = 100_000
WORKBOOK_BYTES = 500 * MB
WORKSHEET_CELLS = 20_000_000
LINE_CHARACTERS = 64 * MB
COLUMNS = 2_000_000
MATRIX_CELLS = 4_000_000_000
SHEET_CELLS = 10_000_000
SHEET_LINES = 2_000_000
YAML_BYTES = 256 * 1024
YAML_DEPTH = 30
YAML_VALUES = 100_000


def check_unpacked_size(where: object, unpacked: int, packed: int) -> None:
    """Refuse a file or archive that holds too much, in itself or for its size on disk."""
    if unpacked > FILE_BYTES:
        raise InputError(f"{where} holds more than {FILE_BYTES // GB} GB, the limit. Split or subset it.")
    if unpacked > max(PACKING_FLOOR, PACKING_RATIO * packed):
        raise InputError(
            f"{where} unpacks to more than {PACKING_RATIO} times its size, the limit. "
            "If it is a real data file, unpack it yourself and name the result."
        )


def check_shape(where: object, rows: int, columns: int) -> None:
    """Refuse a matrix with too many columns or cells."""
    if columns > COLUMNS:
        raise InputError(f"{where} has more than {COLUMNS:,} columns, the limit. Are its line ends missing?")
    if rows * columns > MATRIX_CELLS:
        raise InputError(f"{where} has more than {MATRIX_CELLS:,} cells, the limit. Subset it.")
