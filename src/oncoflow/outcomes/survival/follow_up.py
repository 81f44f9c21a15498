"""The times and events that a sample sheet gives, in the codings that people have."""

import re

import numpy as np
import pandas as pd

from oncoflow.config.samples import Samples
from oncoflow.errors import InputError, some
from oncoflow.ingest.sheet import folded, numbers_of, require_present
from oncoflow.outcomes.survival.horizons import status_at, usual_horizons
from oncoflow.tables.files.spelling import NO_MEASUREMENT
from oncoflow.tables.files.vocabulary import words_of

# The groups by which folds are stratified. Where hardly anyone is censored, the second pair serves.
STRATA = ("censored", "event", "late event or censored", "early event")
_FEWEST_CENSORED = 8

_UNKNOWN = re.compile(r"'?-+|\[.*\]|unknown|not (reported|available|applicable)")
# cBioPortal writes 1:DECEASED and 0:DiseaseFree.
_EVENT = re.compile(
    r"1:.*|event|dead|died|death|deceased|expired|(recurred|recurrence|relapsed?|progressed|progression|/)+"
)
_CENSORED = re.compile(
    r"0:.*|censor(ed)?|alive|living|ned|(disease|event|progression|relapse|recurrence)[ _-]?free"
    r"|no[ _-](event|recurrence|relapse|progression)"
)
_YES, _NO = re.compile(r"1([.,]0*)?|true|t|yes|y"), re.compile(r"0([.,]0*)?|false|f|no|n")
# Under such a heading, 1 may as well mean that nothing happened.
_MAY_BE_REVERSED = re.compile(r"cens|cnsr|alive|living|surviv(ed|or|ing)|free$|^vital$")
_LAST_CONTACT = re.compile(r"last|follow|contact")


def read_follow_up(cells: pd.DataFrame, settings: Samples) -> tuple[pd.DataFrame, dict[str, str]]:
    """Each sample's stratum, `time`, `event` and status at the horizons, and why any must be left out."""
    headings = sorted(settings.time, key=lambda heading: bool(_LAST_CONTACT.search(heading.lower())))
    times = [_times(_known(cells[heading]), settings) for heading in headings]
    event = _events(_known(cells[settings.event]), settings) if settings.event else times[0].notna() * 1.0
    time = times[0].where(event == 1, times[-1])
    if len(times) > 1 and (dated := (event == 0) & times[0].notna()).any():
        raise InputError(
            f"{settings.path}: sample {some(cells.index[dated])} had no event, yet has a time in column "
            f"{headings[0]!r}. Correct the sheet, or give samples.time as [time of event, last follow-up]."
        )
    for status, others in ((0, "without"), (1, "with")):
        if time[event == status].isna().mean() > 0.9 > time[event == 1 - status].isna().mean():
            raise InputError(
                f"{settings.path}, column {some(headings)}: the patients {others} an event have no time, "
                "and leaving them out would bias every figure. Give both columns, as in "
                "samples.time: [days_to_death, days_to_last_follow_up]."
            )
    reasons = dict.fromkeys(cells.index[time.isna()], "no follow-up time")
    reasons |= dict.fromkeys(cells.index[event.isna()], "not known whether there was an event")
    known = pd.DataFrame({"time": time, "event": event}).dropna()
    if not known["event"].any():
        raise InputError(
            f"{settings.path}, column {settings.event or headings[0]!r}: no sample has an event and a time. "
            "Check samples.event and samples.time."
        )
    horizons = settings.horizons or usual_horizons(known, headings[0])
    label = _strata(known, settings.classes)
    table = known.assign(label=label, written=label).join(status_at(known, horizons))
    return table.reindex(cells.index), reasons


def _known(cells: pd.Series) -> pd.Series:
    text = cells.fillna("").astype(str).map(folded)
    return cells.mask(text.isin(NO_MEASUREMENT) | text.str.fullmatch(_UNKNOWN) | (text == ""))


def _times(cells: pd.Series, settings: Samples) -> pd.Series:
    times = numbers_of(cells, settings)
    if len(wrong := cells[cells.notna() & ~times.between(0, np.inf, inclusive="left")]):
        raise InputError(
            f"{settings.path}, column {cells.name!r}: sample {wrong.index[0]!r} has {wrong.iloc[0]!r}. A "
            "time is a number from 0 up, counted from the start of follow-up. Correct it, or leave the cell "
            "blank to skip the sample."
        )
    return times


def _events(cells: pd.Series, settings: Samples) -> pd.Series:
    """1 for an event, 0 for censoring. Whatever could mean either is asked about."""
    where = f"{settings.path}, column {cells.name!r}"
    renamed = {folded(old): new for old, new in settings.relabel.items()}
    cells = cells.map(lambda cell: renamed.get(folded(cell), cell), na_action="ignore")
    text = cells.map(lambda cell: re.sub(r"(?<=\d)\.0*$", "", folded(cell)), na_action="ignore")
    found = sorted(text.dropna().unique())
    if settings.positive is not None and len(found) <= 2:
        require_present((settings.positive,), text, "samples.positive", settings)
        return text.map({value: float(value == folded(settings.positive)) for value in found})
    meanings = [(_EVENT, 1.0), (_CENSORED, 0.0)]
    if not _MAY_BE_REVERSED.search(words_of(str(cells.name))):
        meanings += [(_YES, 1.0), (_NO, 0.0)]
    codes = {value: code for value in found for pattern, code in meanings if pattern.fullmatch(value)}
    if len(codes) < len(found) or settings.positive is not None:
        advice = (
            "Set samples.positive to the value that means an event."
            if len(found) <= 2
            else "Map each to event or censored with samples.relabel. Competing risks are not modelled."
        )
        raise InputError(f"{where} holds {some(found, 8)}, and it is not plain which is the event. {advice}")
    return text.map(codes).astype(float)


def _strata(known: pd.DataFrame, settled: tuple[str, ...]) -> pd.Series:
    is_event = known["event"] == 1
    if settled == STRATA[:2] or (not settled and (~is_event).sum() >= _FEWEST_CENSORED):
        return is_event.map({False: STRATA[0], True: STRATA[1]})
    is_early = is_event & (known["time"] <= known["time"].median())
    return is_early.map({False: STRATA[2], True: STRATA[3]})
