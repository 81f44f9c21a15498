"""The compiled loop that splits delimited text into numbers and other cells."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numba import njit

_NEWLINE, _RETURN, _SPACE, _QUOTE, _PLUS, _MINUS, _POINT, _ZERO = b'\n\r "+-.0'
_UPPER_N, _UPPER_A = b"NA"
_IS_DIGIT, _IS_EXPONENT, _IS_LINE_END = (
    np.isin(np.arange(256), list(marks)) for marks in (b"0123456789", b"eE", b"\n\r")
)

# These powers of ten are exact doubles, so one product or quotient rounds correctly (Clinger 1990).
_POWERS = 10.0 ** np.arange(23)
_EXACT_MANTISSA = 2**53
_FULL_MANTISSA = 10**17

FINISHED, OPEN_QUOTE, TOO_MANY_ROWS = range(3)


class Scan(NamedTuple):
    """One block of lines, without its blank ones.

    `numbers` is NaN for the cells set aside in `texts`, whose flat positions are `places`; `is_long` marks
    those that are numbers with too many digits to convert here. For each row, `shapes` gives its line in the
    block, its count of cells, and the position after its last filled one. `lines` is how many were read.
    """

    numbers: np.ndarray
    shapes: np.ndarray
    places: np.ndarray
    texts: pa.Array
    is_long: np.ndarray
    lines: int
    outcome: int


def scan(block: bytes, delimiter: str, decimal: str, verbatim: np.ndarray, *, exact: bool) -> Scan:
    """Split a block that ends with a line end. Cells of `verbatim` columns are always set aside.

    Unless `exact`, long numbers are converted to within 1e-15 of their value, which float32 cannot show.
    """
    data, width = np.frombuffer(block, np.uint8), len(verbatim)
    line_ends = np.count_nonzero(data <= _RETURN) - (delimiter == "\t") * np.count_nonzero(data == ord("\t"))
    # Full rows cannot outnumber the bytes; the slack is for short ones.
    capacity = min(int(line_ends), (len(data) + 2**22) // width + 2)
    numbers, shapes = np.empty((capacity, width)), np.empty((capacity, 3), np.int64)
    most = len(data) // 2 + 1
    places, offsets, is_long = (
        np.empty(most, np.int64),
        np.empty(most + 1, np.int32),
        np.empty(most, np.bool_),
    )
    spelled = np.empty(len(data), np.uint8)
    largest = _EXACT_MANTISSA if exact else 10 * _FULL_MANTISSA
    rows, kept, lines, outcome = _split(
        data,
        ord(delimiter),
        ord(decimal),
        verbatim,
        largest,
        numbers,
        shapes,
        places,
        offsets,
        is_long,
        spelled,
    )
    texts = pa.StringArray.from_buffers(kept, pa.py_buffer(offsets[: kept + 1]), pa.py_buffer(spelled))
    return Scan(numbers[:rows], shapes[:rows].copy(), places[:kept], texts, is_long[:kept], lines, outcome)


@njit(cache=True, nogil=True, error_model="numpy")
def _split(
    data: np.ndarray,
    delimiter: int,
    decimal: int,
    verbatim: np.ndarray,
    largest: int,
    numbers: np.ndarray,
    shapes: np.ndarray,
    places: np.ndarray,
    offsets: np.ndarray,
    is_long: np.ndarray,
    spelled: np.ndarray,
) -> tuple[int, int, int, int]:
    # One function, since calls that pass arrays would cost more than the parsing. The line end that closes
    # the block stops every inner loop, and unsigned indices spare the test for negative ones.
    capacity, width = numbers.shape
    at = row = line = kept = used = 0
    offsets[0] = 0
    while at < len(data):
        if row == capacity:
            return row, kept, line, TOO_MANY_ROWS
        shapes[row, 0] = line
        column = extent = 0
        while True:
            while data[np.uint64(at)] == _SPACE:
                at += 1
            start = at
            quoted = data[np.uint64(at)] == _QUOTE
            at += quoted
            negative = data[np.uint64(at)] == _MINUS
            at += negative
            mantissa = exponent = 0
            first = at
            while _IS_DIGIT[data[np.uint64(at)]]:
                if mantissa < _FULL_MANTISSA:
                    mantissa = mantissa * 10 + data[np.uint64(at)] - _ZERO
                else:
                    exponent += 1
                at += 1
            if data[np.uint64(at)] == decimal and (quoted or decimal != delimiter):
                at += 1
                first += 1
                while _IS_DIGIT[data[np.uint64(at)]]:
                    if mantissa < _FULL_MANTISSA:
                        mantissa = mantissa * 10 + data[np.uint64(at)] - _ZERO
                        exponent -= 1
                    at += 1
            numeric = at > first
            byte = data[np.uint64(at)]
            if byte != delimiter or quoted:
                if numeric and _IS_EXPONENT[byte]:
                    at += 1
                    downward = data[at] == _MINUS
                    at += downward or data[at] == _PLUS
                    first, power = at, 0
                    while _IS_DIGIT[data[at]]:
                        power = min(power * 10 + data[at] - _ZERO, 9999)
                        at += 1
                    numeric = at > first
                    exponent += -power if downward else power
                if quoted:
                    numeric = numeric and data[at] == _QUOTE
                    at += data[at] == _QUOTE
                while data[at] == _SPACE and delimiter != _SPACE:
                    at += 1
                byte = data[at]
                numeric = numeric and (byte == delimiter or _IS_LINE_END[byte])
            wanted = column < width and not verbatim[np.uint64(column)]
            if numeric and wanted and mantissa <= largest and -23 < exponent < 23:
                value = mantissa / _POWERS[-exponent] if exponent < 0 else mantissa * _POWERS[exponent]
                numbers[np.uint64(row), np.uint64(column)] = -value if negative else value
                extent = column + 1
            else:
                at, begun, line_ends, delimiters = start + quoted, used, 0, 0
                while True:
                    if at == len(data):
                        return row, kept, shapes[row, 0], OPEN_QUOTE
                    byte = data[at]
                    at += 1
                    ends_line = _IS_LINE_END[byte]
                    if not quoted and (ends_line or byte == delimiter):
                        break
                    if quoted and byte == _QUOTE:
                        if data[at] != _QUOTE:
                            quoted = False
                            continue
                        at += 1
                    line_ends += ends_line and not (byte == _NEWLINE and data[at - 2] == _RETURN)
                    delimiters += byte == delimiter
                    spelled[used] = _POINT if numeric and wanted and byte == decimal else byte
                    used += 1
                at -= 1
                if line_ends and delimiters >= width - 1:
                    return row, kept, shapes[row, 0], OPEN_QUOTE
                line += line_ends
                while used > begun and spelled[used - 1] == _SPACE:
                    used -= 1
                if used > begun:
                    extent = column + 1
                if column < width:
                    numbers[row, column] = np.nan
                is_na = used - begun == 2 and spelled[begun] == _UPPER_N and spelled[begun + 1] == _UPPER_A
                if used > begun and column < width and not (wanted and is_na):
                    places[kept], is_long[kept] = row * width + column, numeric and wanted
                    kept += 1
                    offsets[kept] = used
                else:
                    used = begun
            column += 1
            at += 1
            if byte != delimiter:
                break
        if byte == _RETURN and at < len(data) and data[at] == _NEWLINE:
            at += 1
        line += 1
        if extent:
            for absent in range(column, width):
                numbers[row, absent] = np.nan
            shapes[row, 1], shapes[row, 2] = column, extent
            row += 1
    return row, kept, line, FINISHED
