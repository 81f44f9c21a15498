"""How a value beyond a detection limit is spelled, and the number that it is read as."""

import re

import numpy as np

from oncoflow.tables.files.spelling import NumberStyle

# For cells in lower case, in the syntax that Python and Arrow share.
_LIMIT = (
    r"(?:the )?(?:[lu]?\.?l\.?o\.?[dql]\.?|[lmu]?[dqr]l|[lu]ld|oor|min|max|range"
    r"|(?:fit |std )?curve(?: range)?"
    r"|(?:lower |upper )?(?:(?:detection|quanti[a-z]+)(?: limit| range)?|limit(?: of [a-z]+)?))"
)
_LESS, _MORE = "(?:<=?|=<|[\u2264\u2a7d\uff1c])", "(?:>=?|=>|[\u2265\u2a7e\uff1e])"
_BELOW = (
    rf"(?:oor ?)?{_LESS} ?(?:{_LIMIT})?|(?:below|under|less than)[ _]?{_LIMIT}|n[./]? ?[dfq]\.?"
    r"|b\.?(?:d\.?l|l\.?[dq]|q\.?l)\.?|b?l?lo[dq]|(?:not[ _]|non[ -]?|un)detect(?:ed|able)?"
)
_ABOVE = (
    rf"(?:oor ?)?{_MORE} ?(?:{_LIMIT})?|(?:above|over|greater than)[ _]?{_LIMIT}"
    r"|a(?:dl|lq|ql|u?loq)|uloq|saturated"
)
# Text in a workbook keeps its author's decimal mark, whatever the numbers around it have.
_EITHER_MARK = r"-?(?:0?[.,][0-9]+|[0-9]+[.,](?:[0-9]{1,2}|[0-9]{4,}))(?:e[+-]?[0-9]+)?"
# Enough to rank beyond a measurement of the limit itself, even in float32, and too little to be printed.
_NUDGE = 5e-7


def censored_pattern(style: NumberStyle) -> str:
    """Matches <LOD, n.d., >1000, <LOQ (0.05) and the like."""
    number = f"(?:{style.pattern}|{_EITHER_MARK})"
    return (
        rf"^(?:(?:(?P<below>{_BELOW})|{_ABOVE})(?: ?\([<>]? ?(?P<aside>{number})\))?"
        rf"|(?:(?P<less>{_LESS})|{_MORE})[ \xa0]?(?P<limit>{number})(?: ?\({_LIMIT}\))?)$"
    )


def censored_value(cell: str, style: NumberStyle) -> float:
    """Just beyond the limit that a cell states; -inf or +inf if it states none."""
    found = re.match(censored_pattern(style), cell.lower())
    assert found is not None
    side = -1 if found["below"] or found["less"] else 1
    if not (stated := found["limit"] or found["aside"]):
        return side * np.inf
    limit = float(style.respelled(stated).replace(",", "."))
    return limit + side * _NUDGE * abs(limit)


def is_censored(cell: str) -> bool:
    return re.match(censored_pattern(NumberStyle()), cell.lower()) is not None
