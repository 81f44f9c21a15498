"""JCAMP-DX: its labelled records, which Bruker's parameter files share, and its compressed spectra.

nmrglue's decoder takes three times as long, and skips the check values that reveal a damaged table.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from oncoflow.assays.nmr.spectrum import MAX_POINTS, Spectrum, file_bytes, finite_number
from oncoflow.errors import InputError

_IGNORED_IN_LABELS = str.maketrans("", "", " \t/_-")
_PLAIN_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")
_COMPRESSED_TOKEN = re.compile(r"[@%A-Za-s+\-\d.][\d.]*")
# A letter stands for a sign and a first digit: of a value, of a difference, or of a count of repeats.
_DIGITS = [*"0123456789", *(f"-{digit}" for digit in "123456789")]
_VALUES = dict(zip("@ABCDEFGHIabcdefghi", _DIGITS, strict=True))
_DIFFERENCES = dict(zip("%JKLMNOPQRjklmnopqr", _DIGITS, strict=True))
_REPEATS = dict(zip("STUVWXYZs", "123456789", strict=True))


class Records(dict[str, str]):
    """A file's values by label, in capitals and without spaces, dashes or underscores."""

    def __init__(self, source: Path, records: Iterable[tuple[str, str]] = ()) -> None:
        super().__init__(records)
        self.source = source

    def number(self, label: str, default: float | None = None, *, column: int = 0) -> float:
        """The label's value, or one of its comma-separated values."""
        if default is not None and _plain(label) not in self:
            return default
        return finite_number("".join(self.word(label).split(",")[column : column + 1]), self.source, label)

    def word(self, label: str) -> str:
        return self.get(_plain(label), "").strip("<> ")


def _plain(label: str) -> str:
    return label.translate(_IGNORED_IN_LABELS).upper()


def _records(path: Path) -> Iterator[tuple[str, str]]:
    text = file_bytes(path).decode("utf-8-sig", "replace").replace("\r", "\n")
    for record in re.split(r"\n[ \t]*##", "\n" + re.sub(r"\$\$.*", "", text))[1:]:
        label, _, value = record.partition("=")
        yield _plain(label), value.strip()


def read_parameters(path: Path) -> Records:
    """A Bruker parameter file. nmrglue's reader never returns from one that ends inside a value."""
    return Records(path, _records(path))


def read_jcamp(path: Path) -> Spectrum:
    """The real part of the file's first processed 1D spectrum."""
    header = Records(path)
    for label, value in _records(path):
        header[label] = value
        if label in ("XYDATA", "DATATABLE") and "SPECTRUM" in header.word("DATA TYPE").upper():
            layout, _, table = value.partition("\n")
            if found := re.match(r"\(X\+\+\(([YR])\.\.\1\)\)", layout.replace(" ", "")):
                return _spectrum(header, table, found[1] if label == "DATATABLE" else None)
    kind = header.word("DATA TYPE")[:40]
    raise InputError(
        f"{path} holds no processed 1D spectrum in equal steps (its data type is {kind!r}). "
        "Export the spectrum as JCAMP-DX XYDATA, or give the Bruker folder."
    )


def _spectrum(header: Records, table: str, symbol: str | None) -> Spectrum:
    path, nucleus = header.source, header.word(".OBSERVE NUCLEUS").lstrip("^").upper()
    is_nmr = "NMR" in header.word("DATA TYPE").upper()
    if not is_nmr or nucleus not in ("", "1H", "H1") or header.number("NUM DIM", 1) != 1:
        raise InputError(f"{path} is not a 1D proton NMR spectrum. Leave it out.")
    if symbol is None:
        first, last, count = (header.number(label) for label in ("FIRSTX", "LASTX", "NPOINTS"))
        factor, unit = header.number("YFACTOR", 1), header.word("XUNITS")
    else:
        symbols = [part.strip() for part in header.word("SYMBOL").split(",")]
        if symbols[0] != "X" or symbol not in symbols:
            raise InputError(f"{path} does not declare the columns of its table. Export it again.")
        first, last, count = (header.number(label) for label in ("FIRST", "LAST", "VAR_DIM"))
        factor, unit = header.number("FACTOR", 1, column=symbols.index(symbol)), header.word("UNITS")
    if not 16 <= count <= MAX_POINTS:
        raise InputError(f"{path} declares {count:.0f} points; from 16 to {MAX_POINTS:,} can be read.")
    try:
        values = _decoded(table, int(count))
    except ValueError:
        values = []
    if len(values) != count:
        raise InputError(
            f"{path} is cut short or damaged: its table is not {count:.0f} points. Export it again."
        )
    if not unit.upper().startswith("PPM"):
        first, last = _in_ppm(header, unit, first, last, count)
    with np.errstate(over="ignore", invalid="ignore"):
        return Spectrum(np.array(values) * factor, first, last)


def _in_ppm(header: Records, unit: str, first: float, last: float, count: float) -> tuple[float, float]:
    megahertz = header.number(".OBSERVE FREQUENCY")
    if not unit.upper().startswith("HZ") or megahertz < 1:
        raise InputError(f"{header.source} has no axis in ppm, nor one in Hz with the observed frequency.")
    first, span = first / megahertz, (last - first) / megahertz
    # Bruker counts Hz from the spectrum's edge, and states the ppm of one point elsewhere.
    anchor = re.search(
        r",\s*(\d{1,9})(?:\.0*)?\s*,\s*(-?\d+\.?\d*)\s*\)?$", header.word(".SHIFT REFERENCE")[-80:]
    )
    if anchor and int(anchor[1]) >= 1:
        first = float(anchor[2]) - span * (int(anchor[1]) - 1) / (count - 1)
    elif span < 0:
        first = header.number("$OFFSET", first)
    return first, first + span


def _decoded(table: str, count: int) -> list[float]:
    """The y values of a table whose lines each begin with an x. Raises ValueError where it is damaged."""
    if not re.search(r"[@%A-DF-Za-df-s]", table):
        return [float(number) for line in table.split("\n") for number in _PLAIN_NUMBER.findall(line)[1:]]
    values: list[float] = []
    difference = None
    for line in table.split("\n"):
        # After a line that ends in a difference, the next repeats the last value as a check.
        checking = difference is not None
        for token in _COMPRESSED_TOKEN.findall(line)[1:]:
            letter = token[0]
            if letter in _DIFFERENCES and values and not checking:
                difference = float(_DIFFERENCES[letter] + token[1:])
                values.append(values[-1] + difference)
            elif letter in _REPEATS and values and not checking:
                repeats = int(_REPEATS[letter] + token[1:]) - 1
                if len(values) + repeats > count:
                    raise ValueError
                for _ in range(repeats):
                    values.append(values[-1] + (difference or 0))
            else:
                value, difference = float(_VALUES.get(letter, letter) + token[1:]), None
                if not checking:
                    values.append(value)
                elif abs(value - values[-1]) > 1 and len(values) < count:
                    raise ValueError
                checking = False
    return values
