"""Naming the features in a table's rows: all of them, and so that a later file names them alike."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.tables.files import vocabulary
from oncoflow.tables.files.exports import LEADING_COLUMNS, key, named
from oncoflow.tables.files.spelling import MISSING, is_word
from oncoflow.tables.matrices.grid import Grid

_COUNTER = re.compile(r"(row|alignment|peak)(id|no|number)|idx|index|row|no|proteingroup|unnamed0")
_ACCESSION = re.compile(r".*(entrez|gene|probe|idref|target|transcript|chem|compid|ppm|shift|mz|mass).*")
_SERIAL = re.compile(r"(?i)(peak|feature|unknown|f|m)[ _.-]?[0-9]+")
_MASS = "(row|average)?mz(med)? quantmass pepmass"
_TIME = "(row|average)?(rt|retentiontime)(med|min)?"
_NAMES = "genenames? genesymbol symbol hugosymbol hgncsymbol genes? name metabolitename"
# How well a column would name the features.
_RUNNING, _NUMBERS, _TEXT, _POSITION, _ID = range(5)


def spread(labels: Sequence[str]) -> list[str]:
    """Some 200 labels from all over, without blanks."""
    return [label for label in labels[:: 1 + len(labels) // 200] if label]


def is_distinct(labels: Sequence[str]) -> bool:
    """Whether most labels differ, apart from those of QC samples."""
    few = [label for label in spread(labels) if not vocabulary.is_control(label)]
    return 2 * len(set(few)) > len(few)


def is_running(heading: str, labels: Sequence[str]) -> bool:
    """Whether ids only count this file's features. Entrez ids are numbers too, but lie far apart."""
    if not (few := spread(labels)) or not all(re.fullmatch("(FT)?[0-9]{1,9}", label) for label in few):
        return False
    if _COUNTER.fullmatch(key(heading)) or few[0].startswith("FT"):
        return True
    numbers = [int(label.removeprefix("FT")) for label in few]
    # Filtering leaves gaps in a count, so under a heading like these any small numbers are one.
    is_count = re.fullmatch("id|(feature|peak)(id|no|number)?", key(heading)) or max(numbers) - min(
        numbers
    ) < 2 * len(labels)
    is_small = max(numbers) < (100_000 if is_count else 10 * len(labels))
    return is_small and not _ACCESSION.fullmatch(key(heading))


def ranked(grid: Grid, samples: Collection[str]) -> list[tuple[int, int | None, list[str]]]:
    """What could name the rows, best first: its worth, its column if it is one, and its labels."""
    found: list[tuple[int, int | None, list[str]]] = []
    for at in grid.verbatim:
        if (at == 0 or grid.header[at] not in samples) and any(labels := grid.column(at)):
            found.append((_worth(grid.header[at], labels, samples, is_first=not found), at, labels))
    top = grid.header[:LEADING_COLUMNS]
    if (mass := named(_MASS, top)) and (time := named(_TIME, top)):
        # In a table of peaks, Peak_1 is a running number too.
        found = [one for one in found if not all(map(_SERIAL.fullmatch, spread(one[2])))]
        pairs = grid.values[:, [mass[0], time[0]]].tolist()
        found.append(
            (_POSITION, None, [f"mz{mz:.10g}_rt{rt:.10g}" if mz > 0 or rt > 0 else "" for mz, rt in pairs])
        )
    return sorted(
        found,
        reverse=True,
        key=lambda one: (
            is_distinct(one[2]),
            2 * sum(map(vocabulary.is_feature_id, spread(one[2]))) > len(spread(one[2])),
            one[0],
        ),
    )


def _worth(heading: str, labels: list[str], samples: Collection[str], *, is_first: bool) -> int:
    if is_running(heading, labels):
        return _RUNNING
    is_id = vocabulary.heads_ids(heading) or key(heading).endswith(("id", "ids", "accession"))
    if any(map(is_word, spread(labels))):
        return _ID if is_id or is_first else _TEXT
    if heading in samples:
        return _NUMBERS
    if is_id:
        return _ID if is_first or _ACCESSION.fullmatch(key(heading)) else _NUMBERS
    return _TEXT if vocabulary.describes_features(heading) else _NUMBERS


def feature_ids(
    grid: Grid, chosen: int | None, *, samples: Collection[str], as_they_are: Collection[str] | None
) -> tuple[list[str], int | None]:
    """A label for each row, and its column unless it is a mass and time. `chosen` is the user's column.

    Repeats are told apart by a second id, except those in `as_they_are`, or all if that is None.
    """
    columns = [at for at in [chosen, *named(grid.export.ids, grid.header)] if at is not None]
    found = [(_ID, at, grid.column(at)) for at in columns] or ranked(grid, samples)
    if grid.export.by_position and not columns:
        found = [one for one in found if one[0] == _POSITION] or found
    if not found:
        raise InputError(f"{grid.where} has no ids for its rows. Put them in the first column.")
    (worth, column, labels), *others = found
    if worth == _RUNNING and column is not None:
        return bound_to_file(labels, grid, grid.header[column] or f"column {column + 1}"), column
    if len({*labels, "", "NA"}) < len(labels) + 2:
        seconds = [second for worth, _, second in others if worth >= _POSITION]
        labels = completed(labels, seconds, as_they_are, grid.name)
    if "" in labels or "NA" in labels:
        spares = [spare for worth, _, spare in ranked(grid, samples) if worth >= _TEXT and is_distinct(spare)]
        labels = completed(labels, spares, None, grid.name)
    return labels, column


def completed(
    labels: list[str], seconds: list[list[str]], as_they_are: Collection[str] | None, file: str
) -> list[str]:
    """The labels with their gaps filled from other ids, and their repeats told apart by them."""
    given = labels
    for second in seconds:
        second = ["" if other.lower() in MISSING else other for other in second]
        pairs = [
            (other if label in ("", "NA") else label, other)
            for label, other in zip(labels, second, strict=True)
        ]
        # The replicates of a probe, or a miRNA from two hairpins, are one feature.
        apart = {
            label
            for label, count in Counter(label for label, _ in set(pairs)).items()
            if count > 1
            and as_they_are is not None
            and label not in as_they_are
            and not vocabulary.is_feature_id(label)
        }
        labels = [f"{label} ({other})" if label in apart and other else label for label, other in pairs]
    if changed := list(
        dict.fromkeys(new for old, new in zip(given, labels, strict=True) if new and new != old)
    ):
        notify(f"{file}: features with a blank or shared id were named by a second id: {some(changed)}.")
    return labels


def bound_to_file(numbers: Sequence[str], grid: Grid, heading: str) -> list[str]:
    """Running numbers with a digest of the table's values, so that no other table's numbers match them."""
    digest = hashlib.sha256("\n".join(numbers).encode())
    digest.update(grid.values[np.isfinite(grid.values)].data)
    notify(
        f"{grid.name}: the features have only running numbers, which mean something else in another file, so "
        "a model of them scores no other file. Add a column of lasting ids; or, if the numbers never change, "
        f"set `feature_id: {heading}`."
    )
    table = digest.hexdigest()[:8]
    return [number and f"no. {number} of table {table}" for number in numbers]


def common_names(grid: Grid, labels: list[str]) -> dict[str, str]:
    """The names that people know the features by, where a column gives them."""
    for at in named(_NAMES, [grid.header[at] for at in grid.verbatim]):
        if (names := grid.column(grid.verbatim[at])) != labels:
            return {
                label: name
                for label, name in zip(labels, names, strict=True)
                if name not in ("NA", "Unknown")
            }
    return {}
