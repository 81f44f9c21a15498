"""Matching a layer's sample ids to the sheet's, and saying why they do not match."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from oncoflow.errors import some
from oncoflow.notices import notify

_BARCODE = re.compile(
    r"(?P<patient>TCGA-[A-Z0-9]{2}-[A-Z0-9]{4})"
    r"(?:-(?P<type>\d\d)(?P<vial>[A-Z])?(?:-\d\d(?P<analyte>[A-Z])?(?:[-_].*)?)?)?"
)
# Whole-genome amplified DNA, and total RNA, give way to the standard extractions.
_LESSER_ANALYTES = frozenset("GWXT")
_FIRST_NORMAL_TYPE = "10"


def tcga_patient(sample_id: str) -> str | None:
    """The patient in a TCGA barcode of any length, also with R's dots; None for any other id."""
    barcode = _BARCODE.fullmatch(sample_id.replace(".", "-"))
    return barcode["patient"] if barcode else None


def match_samples(ids: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each of a layer's ids that has one, its id in the sheet. No sheet id is given twice.

    Ids match when they are equal. TCGA barcodes left over match when they agree in patient, sample
    type and vial, as far as both go; a bare patient stands for that patient's tumour, never a normal.
    Of replicates, the lowest sample type wins, then the first vial, then a standard analyte, then
    the last portion and plate.
    """
    ids, sheet = list(ids), set(known)
    matched = {sample: sample for sample in ids if sample in sheet}
    candidates = defaultdict(list)
    for barcode in _by_preference(sheet.difference(matched)):
        candidates[barcode["patient"]].append(barcode)
    taken, passed_over = set(matched), []
    # Longer barcodes choose first, so that a bare patient cannot take the place of a named sample.
    for barcode in _by_preference(sample for sample in ids if sample not in sheet):
        agreeing = [other for other in candidates[barcode["patient"]] if _agree(barcode, other)]
        agreeing.sort(key=lambda other: not _nested(barcode.string, other.string))
        free = [other.string for other in agreeing if other.string not in taken]
        if free:
            matched[barcode.string] = free[0]
            taken.add(free[0])
        elif agreeing:
            passed_over.append(barcode.string)
    by_barcode = [f"{sample} = {matched[sample]}" for sample in ids if matched.get(sample, sample) != sample]
    if by_barcode:
        notify(f"{len(by_barcode)} samples were matched to the sheet by TCGA barcode: {some(by_barcode, 2)}.")
    if passed_over:
        notify(
            f"{len(passed_over)} TCGA replicates were left out, keeping for each sample the lowest sample "
            "type, the first vial, a standard analyte, then the last portion and plate: "
            f"{some(sorted(passed_over))}."
        )
    return {sample: matched[sample] for sample in ids if sample in matched}


def _by_preference(ids: Iterable[str]) -> list[re.Match[str]]:
    barcodes = filter(None, map(_BARCODE.fullmatch, sorted(set(ids), reverse=True)))
    return sorted(
        barcodes,
        key=lambda code: (code["type"] or "~", code["vial"] or "~", code["analyte"] in _LESSER_ANALYTES),
    )


def _nested(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def _agree(one: re.Match[str], other: re.Match[str]) -> bool:
    if not (one["type"] and other["type"]):
        return (one["type"] or other["type"] or "") < _FIRST_NORMAL_TYPE
    return one["type"] == other["type"] and (
        one["vial"] == other["vial"] or not (one["vial"] and other["vial"])
    )


def _as_r_names(sample: str) -> str:
    return re.sub(r"^X(?=[\d._])", "", re.sub(r"[^\w.]", ".", sample))


def _as_number(sample: str) -> str:
    return re.sub(r"^0+(?=\d)|(?<=\d)\.0$", "", sample)


def _without_file_parts(sample: str) -> str:
    return re.split(r"[/\\]", sample)[-1].split(".")[0]


def letters_and_digits(sample: str) -> str:
    return re.sub(r"[\W_]", "", sample).casefold()


def loosely(sample: str) -> str:
    """What stays of an id through the usual damage. It tells which axis holds ids, and never joins them."""
    return tcga_patient(sample) or re.sub(r"[-. _]+", ".", _as_number(_as_r_names(sample))).casefold()


_CAUSES: list[tuple[Callable[[str], str], str]] = [
    (str.casefold, "They differ in upper and lower case: spell them alike."),
    (_as_number, "A spreadsheet took them for numbers and respelled them: save the id column as text."),
    (
        _as_r_names,
        "R has changed them (dashes to dots, an X before a digit): read the table there with "
        "check.names = FALSE and save it again.",
    ),
    (letters_and_digits, "They differ in spaces or punctuation: spell them alike."),
    (
        _without_file_parts,
        "One side has a folder or a file suffix: remove it, or set the layer's `sample_pattern`.",
    ),
    (
        lambda sample: tcga_patient(sample) or sample,
        "They are the same TCGA patients, but other samples or vials: cut the sheet's barcodes to 15 "
        "characters to accept any vial.",
    ),
]


def id_mismatch_hint(ids: Collection[str], known: Collection[str]) -> str:
    """Examples of ids that do not match the sheet's, and the likely cause, as whole sentences."""
    strays, wanted = sorted(set(ids).difference(known)), sorted(set(known).difference(ids))
    for simplify, cause in _CAUSES:
        by_simple = {simplify(sample): sample for sample in wanted}
        for stray in strays:
            if simplify(stray) in by_simple:
                return f"The data have {stray!r} where the sheet has {by_simple[simplify(stray)]!r}. {cause}"
    if any(re.fullmatch(r"\d([.,]\d+)?E\+\d+", sample) for sample in [*strays, *wanted]):
        cause = "A spreadsheet has rounded long ids to scientific notation: save the id column as text."
    elif any(
        _nested(stray, sample) or sample in stray or sample.endswith(stray)
        for stray in strays[:50]
        for sample in wanted
    ):
        cause = "One side seems to add a prefix or suffix: remove it, or set the layer's `sample_pattern`."
    else:
        cause = "Check that samples.id names the column with the ids that the data use."
    return f"The data have {some(strays or ids)}; the sheet has {some(wanted or known)}. {cause}"
