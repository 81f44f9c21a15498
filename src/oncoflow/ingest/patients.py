"""Which samples come from one patient, whether or not params.yaml names the column that says so."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from oncoflow.config.samples import Samples
from oncoflow.errors import InputError, some, suggestion
from oncoflow.ingest.headings import heads_patients, perhaps_heads_patients
from oncoflow.ingest.sheet import folded, one_spelling
from oncoflow.notices import notify
from oncoflow.tables.files.spelling import NO_MEASUREMENT
from oncoflow.tables.files.vocabulary import words_of
from oncoflow.tables.sheets.sample_ids import tcga_patient

_FEWEST_SUBJECTS = 5


def patients_of(samples: pd.DataFrame, columns: list[pd.Series], settings: Samples) -> pd.Series:
    """`samples` has `label` and `split`. `columns` are the sheet's, and then the layers'."""
    implied = pd.Series([tcga_patient(sample) or sample for sample in samples.index], index=samples.index)
    way_out = (
        f"set samples.patient to the right column, or to {settings.id!r} if no two samples share a patient"
    )
    if settings.patient:
        found = [_named(columns, settings.patient, settings)]
    else:
        found = _inferred(columns, samples["label"], implied, settings)
        for one, other in combinations(found, 2):
            if not same_grouping(one, other):
                raise InputError(
                    f"{settings.path}: the columns {one.name!r} and {other.name!r} could each name the "
                    f"patient, and they group the samples differently. To keep patients whole, {way_out}."
                )
    patients = implied
    for column in reversed(found):
        patients = column.where(column.notna(), patients)
    hint = ""
    if found and not settings.patient:
        patients = _linked(patients, [*found, implied])
        hint = f" The patient was taken from column {found[0].name!r}; if that is wrong, {way_out}."
        notify(f"Folds keep together the samples of each of {patients.nunique()} patients.{hint}")
    if found and (blank := pd.concat(found, axis=1).isna().all(axis=1)).any():
        notify(f"Column {found[0].name!r} is blank for {some(samples.index[blank])}: taken from the id.")
    sides = samples["split"].groupby(patients).nunique()
    if (sides > 1).any():
        raise InputError(
            f"{settings.path}, column {settings.split!r}: patient {some(sides.index[sides > 1])} has samples "
            f"on both sides of the split, which would leak. Put all of a patient's samples on one side.{hint}"
        )
    return patients.rename("patient")


def same_grouping(one: pd.Series, other: pd.Series) -> bool:
    """Whether two columns tie the same samples together, wherever both are filled."""
    pairs = pd.DataFrame({"one": one, "other": other}).dropna().drop_duplicates()
    return pairs["one"].is_unique and pairs["other"].is_unique


def could_be_ids(cells: pd.Series) -> bool:
    """Ids are words or whole numbers, which a measurement of the same name is not."""
    numbers = pd.to_numeric(cells.dropna(), errors="coerce")
    return bool(numbers.isna().any() or 2 * (numbers % 1 > 0).sum() <= len(numbers))


def _named(columns: list[pd.Series], name: str, settings: Samples) -> pd.Series:
    alike = [column for column in columns if column.name == name]
    alike = alike or [column for column in columns if folded(str(column.name)) == folded(name)]
    if not alike:
        known = [str(column.name) for column in columns]
        raise InputError(f"{settings.path} has no column {name!r}. {suggestion(name, known)}")
    return one_spelling(pd.concat(alike).groupby(level=0).first().reindex(alike[0].index).rename(name))


def _inferred(
    columns: list[pd.Series], labels: pd.Series, implied: pd.Series, settings: Samples
) -> list[pd.Series]:
    """The columns that are headed as patients, and tie together samples that the ids do not."""
    otherwise_used = {folded(name) for name in (*settings.outcome_columns, settings.split) if name}
    headed = [
        one_spelling(column.mask(column.map(folded, na_action="ignore").isin(NO_MEASUREMENT)))
        for column in columns
        if heads_patients(str(column.name)) and folded(str(column.name)) not in otherwise_used
    ]
    found = []
    for column in filter(could_be_ids, headed):
        # Two layers may hold different visits of a patient, so that neither has a repeat by itself.
        namesakes = pd.concat([other for other in headed if _key(other) == _key(column)]).dropna()
        if not (implied[namesakes.index].groupby(namesakes.to_numpy()).nunique() > 1).any():
            continue
        if (
            not (perhaps_heads_patients(str(column.name)) and _holds_groups(column, labels))
            and column.nunique() > 1
        ):
            found.append(column)
        elif column.nunique() > 1:
            notify(
                f"Column {column.name!r} was not taken for the patient, as it holds only "
                f"{some(column.dropna().unique())}. If these are patients, name it as samples.patient."
            )
    return found


def _holds_groups(column: pd.Series, labels: pd.Series) -> bool:
    """Whether the cells are yes and no, a few words such as tissues, or the classes under other names."""
    values = column.dropna().drop_duplicates()
    is_numbered = len(values) > 2 and values.str.contains(r"\d").all()
    return same_grouping(column, labels) or (len(values) < _FEWEST_SUBJECTS and not is_numbered)


def _key(column: pd.Series) -> str:
    return words_of(str(column.name))


def _linked(patients: pd.Series, columns: list[pd.Series]) -> pd.Series:
    """One name for all the samples that any of the columns tie together, since each may have blanks."""
    marks = pd.concat([(_key(column) + ":" + column.dropna()) for column in columns])
    links = coo_array(
        (np.ones(len(marks)), (patients.index.get_indexer(marks.index), pd.factorize(marks)[0]))
    )
    return patients.groupby(connected_components(links @ links.T, directed=False)[1]).transform("first")
