"""The classes that a sample sheet names."""

import re
from difflib import SequenceMatcher
from itertools import zip_longest

import pandas as pd

from oncoflow.config.samples import Samples
from oncoflow.errors import InputError, some
from oncoflow.ingest.sheet import folded, one_spelling, require_present
from oncoflow.notices import notify

_MOST_CLASSES = 100


def read_labels(cells: pd.Series, settings: Samples) -> tuple[pd.DataFrame, dict[str, str]]:
    """Each sample's `label` and how it was `written`, and why any sample must be left out."""
    labels, kept = _labels(cells, settings), {folded(name) for name in settings.classes}
    reasons = dict.fromkeys(labels.index[labels.isna()], "no label")
    names = sorted(labels.dropna().unique())
    for label in names:
        if kept and folded(label) not in kept:
            reasons |= dict.fromkeys(
                labels.index[labels == label], f"label {label!r} is not in samples.classes"
            )
        if len(names) <= _MOST_CLASSES and (hint := misspelling_hint(label, labels)):
            notify(f"{settings.path}, column {settings.label!r}: {hint.strip()}")
    return pd.DataFrame({"label": labels, "written": cells.map(folded, na_action="ignore")}), reasons


def class_order(labels: pd.Series, settings: Samples) -> list[str]:
    """The classes among these labels; of two, the positive one comes last."""
    found = sorted(set(labels))
    where = f"{settings.path}, column {settings.label!r}"
    absent = [name for name in settings.classes if name not in found]
    if absent:
        raise InputError(f"{where}: no sample of class {some(absent)} has data. Check samples.classes.")
    if len(found) < 2:
        raise InputError(f"{where}: the only class with data is {some(found)}; a classifier needs two.")
    if len(found) > _MOST_CLASSES:
        raise InputError(
            f"{where} has {len(found)} values; the limit is {_MOST_CLASSES}. Check samples.label."
        )
    if len(found) == 2:
        if settings.positive not in found:
            raise InputError(f"{where}: set samples.positive to the class to detect, one of {some(found)}.")
        return sorted(found, key=lambda name: name == settings.positive)
    if settings.positive is not None:
        counts = labels.value_counts()
        listed = ", ".join(f"{name!r} ({count})" for name, count in counts.head(8).items())
        raise InputError(
            f"{where}: samples.positive is for two classes, but there are {len(found)}: {listed}. "
            f"{misspelling_hint(counts.index[-1], labels)}Keep two with samples.classes, or remove positive."
        )
    return list(dict.fromkeys(settings.classes)) or found


def misspelling_hint(label: str, labels: pd.Series) -> str:
    """A sentence if `label` looks like a slip for a commoner one, else ''."""
    counts = labels.value_counts()
    for other in counts.index[counts > counts[label]]:
        if _one_slip_apart(label, other):
            return f"If {label!r} is {other!r} misspelt, correct it or map it with samples.relabel. "
    return ""


def _one_slip_apart(label: str, other: str) -> bool:
    """Only a long word can be misspelt: LumA and LumB, or stage I and stage II, are different classes."""
    words = [re.findall(r"[^\W\d_]+|\d+", text.casefold()) for text in (label, other)]
    unlike = [pair for pair in zip_longest(*words, fillvalue="") if pair[0] != pair[1]]
    if len(unlike) != 1:
        return not unlike
    short, long = sorted(unlike[0], key=len)
    return len(short) >= 5 and len(long) - len(short) <= 1 and SequenceMatcher(a=short, b=long).ratio() >= 0.8


def _labels(cells: pd.Series, settings: Samples) -> pd.Series:
    renamed = {folded(old): new for old, new in settings.relabel.items()}
    labels = cells.map(lambda cell: renamed.get(folded(cell), cell), na_action="ignore")
    positive = () if settings.positive is None else (settings.positive,)
    require_present(settings.classes, labels, "samples.classes", settings)
    require_present(positive, labels, "samples.positive", settings)
    return one_spelling(labels, (*settings.classes, *positive))
