"""Finding the samples' names in labels that carry a prefix, a suffix or a path."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import product
from pathlib import PurePath

import numpy as np

from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.tables.sheets.sample_ids import loosely

_MOST_WORDS = 30


def as_regex(pattern: str) -> str:
    """A `sample_pattern` as a regular expression, whose group is the shortest name that fits."""
    return re.escape(pattern).replace(r"\*", ".*").replace(r"\{sample\}", "(.+?)")


def extracted(labels: Sequence[str], patterns: Sequence[str]) -> list[str] | None:
    """By the first pattern that fits any label, the name in each, or ''."""
    for pattern in patterns:
        found = list(map(re.compile(pattern, re.IGNORECASE).fullmatch, labels))
        if any(found):
            return [match[1] if match else "" for match in found]
    return None


def members(labels: Sequence[str], known: Collection[str]) -> np.ndarray:
    """Which labels are the sheet's ids, or differ from them only by the usual damage."""
    loose = set(map(loosely, known))
    return np.array([bool(label and loose) and loosely(label) in loose for label in labels], bool)


def decorations(labels: Sequence[str], known: Collection[str]) -> list[tuple[str, dict[str, str]]]:
    """Each `sample_pattern` under which labels hold known ids, commonest first, with those labels' ids."""
    found = defaultdict[str, dict[str, str]](dict)
    for label in labels:
        words = list(re.finditer(r"[^\W_]+", label))[-_MOST_WORDS:]
        for start, end in product(
            {0, *(word.start() for word in words)}, {len(label), *(word.end() for word in words)}
        ):
            sample = label[start:end]
            # A small number within a label is as likely to count runs or features.
            if sample in known and (sample == label or not (sample.isdigit() and len(sample) < 4)):
                prefix = re.sub(r".*([/\\])", r"*\1", label[:start])
                found[f"{prefix}{{sample}}{label[end:]}"][label] = sample
    return sorted(found.items(), key=lambda item: (-len(item[1]), len(item[0]), item[0]))


def joined(labels: Sequence[str], names: list[str], known: Collection[str], where: str) -> list[str]:
    """The `names`; or, if those are not the sheet's, its ids as the labels hold them in one common way."""
    labels = [label if name else "" for label, name in zip(labels, names, strict=True)]
    plain = members(names, known).sum()
    if 2 * plain >= min(len(known), sum(map(bool, names))) or not (found := decorations(labels, known)):
        return names
    pattern, ids = found[0]
    if len(ids) <= 2 * plain or len(ids) < min(2, len(known)):
        return names
    if rivals := [other for other, holders in found if holders.keys() - ids.keys()]:
        raise InputError(
            f"{where} holds the sheet's ids in several ways: {some([pattern, *rivals], 6)}. Set "
            "`sample_pattern` to the one that marks the samples; in it, * stands for any text."
        )
    if pattern != "{sample}":
        notify(f"{PurePath(where).name}: the sheet's ids were found in names like {next(iter(ids))!r}.")
    return [ids.get(label, name) for label, name in zip(labels, names, strict=True)]
