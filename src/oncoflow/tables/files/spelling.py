"""How numbers and missing values are spelled."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from oncoflow.errors import InputError

# Compared in lower case. These are missing in any column.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "null", "\\n", ".", "--", "'--", "?"}
)
# These could be labels (ND, None, -), so they are missing only among numbers.
NO_MEASUREMENT = MISSING | {
    *("-", "\u2013", "\u2014", "none", "missing", "unknown", "not available", "not reported", "-nan"),
    *("[not available]", "[not applicable]", "[unknown]", "#value!", "#div/0!", "#num!"),
}

# In the syntax that Python and Arrow share.
NUMBER_LIKE = "[+\u2212-]?[.,]?[0-9][0-9.,' \u00a0\u202f]*(?:[eE][+-]?[0-9]+)?"
_NUMBER_LIKE = re.compile(NUMBER_LIKE)
_DIGITS_ALIKE = str.maketrans("23456789", "11111111")
_SPACERS = " '\u00a0\u202f\u2019"


def composed(text: str) -> str:
    """One spelling for an accented letter, which macOS may store as two characters."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def is_note(first_cell: str) -> bool:
    """Whether a row with nothing but this cell is a remark. A word or two could be an id."""
    return first_cell.count(" ") >= 2 or first_cell.startswith(("#", "```")) or ": " in first_cell


def is_units(first_cell: str) -> bool:
    """Whether a row of text under the header, which starts so, gives units rather than classes."""
    return re.fullmatch(r"(?i)(units?|[(\[].*[)\]])?", first_cell) is not None


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number in some style."""
    return _NUMBER_LIKE.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor missing."""
    return not looks_numeric(cell) and cell.lower() not in NO_MEASUREMENT


@dataclass(frozen=True)
class NumberStyle:
    """A table's decimal mark, and the marks that may group its thousands.

    `ambiguous` is a cell that could be read either way, in a table with nothing to settle it.
    """

    decimal: str = "."
    groupers: str = _SPACERS
    ambiguous: str | None = None

    @property
    def pattern(self) -> str:
        """A regular expression for a number in this style, in the syntax that Python and Arrow share."""
        whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{self.groupers}][0-9]{{3}})+)"
        return f"[+\u2212-]?(?:{whole}(?:[{self.decimal}][0-9]*)?|[{self.decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"

    def respelled(self, cell: str) -> str:
        """A number with a decimal point and no grouping; any other text as it is."""
        if not re.fullmatch(self.pattern, cell):
            return cell
        return re.sub(f"[{self.groupers}]", "", cell).replace(self.decimal, ".").replace("\u2212", "-")

    def require_certain(self, where: str) -> None:
        if self.ambiguous:
            raise InputError(
                f"{where}: {self.ambiguous!r} could have a decimal mark or a thousands separator, and no "
                "other number settles it. Save it comma-separated, with decimal points and no thousands "
                "separators."
            )


def number_style(cells: Iterable[str], delimiter: str) -> NumberStyle:
    """The style that these cells show."""
    # Only the shape of a number matters, and a table has few shapes.
    shapes = {cell.translate(_DIGITS_ALIKE): cell for cell in cells}
    numbers = [cell.lstrip("+-\u2212") for cell in shapes.values() if looks_numeric(cell)]
    votes, either = {".": 0, ",": 0}, {}
    for number in numbers:
        last = max(votes, key=number.rfind)
        if last not in number:
            continue
        if re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", number):
            either[last] = number
        elif number.count(last) == 1:
            votes[last] += 1
        elif re.fullmatch(r"[1-9][0-9]{0,2}(?:[.,][0-9]{3})+", number):
            votes["," if last == "." else "."] += 1
    # Grouping would have reached these too.
    ungrouped = any(re.match("[0-9]{4}", number) for number in numbers)
    if any(votes.values()):
        decimal = max(votes, key=votes.__getitem__)
        other = "," if decimal == "." else "."
        # A table that shows both decimal marks gives no ground to take either for a separator.
        groupers = _SPACERS + ("" if votes[other] else other)
        grouped = any(other in number and number.count(",") + number.count(".") > 1 for number in numbers)
        return NumberStyle(decimal, groupers, either.get(other) if ungrouped and not grouped else None)
    native, foreign = (",", ".") if delimiter == ";" else (".", ",")
    if foreign not in either:
        return NumberStyle(native if either else ".")
    return NumberStyle(foreign) if ungrouped and len(either) == 1 else NumberStyle(ambiguous=either[foreign])
