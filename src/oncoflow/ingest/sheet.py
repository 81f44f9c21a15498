"""What the sample sheet says: who is in the study, with which label, batch and split."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from oncoflow.cohort import Design
from oncoflow.config.samples import Samples
from oncoflow.errors import InputError, counted, some, suggestion
from oncoflow.notices import notify
from oncoflow.outcome import Decision, outcome_named
from oncoflow.tables.files.binary import given_samples
from oncoflow.tables.sheets.sheet import read_sheet
from oncoflow.tables.sheets.text_table import typed_as_text

_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test", "gate": "gate"}


@dataclass(frozen=True)
class Sheet:
    """The samples that the study keeps, sorted by id, and why each other one is left out.

    `samples` has `label`, `written` (the label before `relabel`), `split` and perhaps `batch`. `cells` has
    all of the sheet's columns. `columns` are its own names for those in use, which a layer in the same
    file must not take as features. `targets` are the outcome's further values.
    """

    samples: pd.DataFrame
    covariates: pd.DataFrame
    left_out: dict[str, str]
    columns: list[str]
    cells: pd.DataFrame
    targets: pd.DataFrame

    def of_classes(self, classes: list[str], path: Path) -> "Sheet":
        labels = as_classes(self.samples["label"], classes, path).astype(object)
        others = dict.fromkeys(self.samples.index.difference(labels.index), "of no class of the study")
        parts = {name: getattr(self, name).loc[labels.index] for name in ("covariates", "cells", "targets")}
        samples = self.samples.loc[labels.index].assign(label=labels)
        return replace(self, **parts, samples=samples, left_out=self.left_out | others)


def sheet_cells(settings: Samples) -> pd.DataFrame:
    if settings.data is None:
        return read_sheet(settings.path, worksheet=settings.worksheet)
    return typed_as_text(given_samples(settings.data), where=str(settings.path))


def read_samples(settings: Samples) -> Sheet:
    cells = sheet_cells(settings)
    # The patient's column may be in a layer's file instead.
    patient = settings.patient if folded(settings.patient or "") in map(folded, cells) else None
    optional = [patient, settings.batch, settings.split, *settings.covariates, *settings.where]
    named = {
        name: _column(cells, name, settings)
        for name in [settings.id, *settings.outcome_columns, *optional]
        if name
    }
    table = pd.DataFrame({name: cells[column] for name, column in named.items()})
    left_out: dict[str, str] = {}

    for name, wanted in settings.where.items():
        require_present(wanted, table[name], f"samples.where.{name}", settings)
        kept = table[name].map(folded, na_action="ignore").isin([folded(value) for value in wanted])
        dropped = table[~kept].dropna(subset=settings.id)
        left_out |= dict(
            zip(dropped[settings.id], f"{name} is " + dropped[name].fillna("blank"), strict=True)
        )
        table = table[kept]

    # Rows that repeat an id are merged, so the first stands for all.
    cells = cells.loc[table.index].set_axis(table[settings.id]).loc[lambda rows: ~rows.index.duplicated()]
    table = _by_id(table, settings)
    samples, reasons = outcome_named(settings.outcome).read(table, settings)
    targets = samples.drop(columns=["label", "written"])
    samples["split"] = _splits(table[settings.split], settings) if settings.split else "train"
    if settings.batch:
        samples["batch"] = one_spelling(table[settings.batch]).fillna("(blank)")

    reasons = dict.fromkeys(samples.index[samples["split"].isna()], "in no split") | reasons
    samples = samples.drop(index=list(reasons))
    left_out = {sample: why for sample, why in (left_out | reasons).items() if sample not in samples.index}
    covariates = {name: _covariate(table.loc[samples.index, name], settings) for name in settings.covariates}
    columns = [column for name, column in named.items() if name != settings.id]
    cells = cells.reindex(samples.index)
    return Sheet(
        samples,
        pd.DataFrame(covariates, index=samples.index),
        left_out,
        columns,
        cells,
        targets.loc[samples.index],
    )


def read_like(settings: Samples, like: Design | Decision) -> Sheet:
    """Another cohort's sheet, in the terms of a study or of a stored model."""
    outcome = outcome_named(settings.outcome)
    sheet = read_samples(outcome.settled(settings, like))
    outcome.require_comparable(sheet.targets, like, settings.path)
    return sheet


def folded(text: str) -> str:
    return " ".join(text.split()).casefold()


def _column(table: pd.DataFrame, name: str, settings: Samples) -> str:
    alike = [name] if name in table else [column for column in table if folded(column) == folded(name)]
    if len(alike) != 1:
        raise InputError(f"{settings.path} has no column {name!r}. {suggestion(name, table.columns)}")
    return alike[0]


def require_present(wanted: tuple[str, ...], cells: pd.Series, key: str, settings: Samples) -> None:
    present = {folded(cell): cell for cell in cells.dropna().unique()}
    for value in wanted:
        if folded(value) not in present:
            raise InputError(
                f"{key} names {value!r}, which is not in column {cells.name!r} of {settings.path}. "
                + suggestion(value, present.values())
            )


def _by_id(table: pd.DataFrame, settings: Samples) -> pd.DataFrame:
    with_id = table.dropna(subset=settings.id)
    distinct = with_id.drop_duplicates()
    if len(with_id) < len(table):
        notify(f"{settings.path}: {len(table) - len(with_id)} rows without an id were skipped.")
    if len(distinct) < len(with_id):
        notify(f"{settings.path}: {len(with_id) - len(distinct)} rows that repeat another were merged.")
    ids = distinct[settings.id]
    if ids.duplicated().any():
        raise InputError(
            f"{settings.path}: id {some(ids[ids.duplicated()].unique())} stands in rows that disagree. "
            "Give each sample its own id; samples.patient names the column that ties samples together."
        )
    return distinct.set_axis(pd.Index(ids, name="sample")).sort_index()


def one_spelling(cells: pd.Series, preferred: tuple[str, ...] = ()) -> pd.Series:
    """Cells that differ only in case or spaces take the spelling of params.yaml, else the commonest."""
    counts = cells.value_counts().sort_index().sort_values(kind="stable")
    spelling = {folded(text): text for text in [*counts.index, *preferred]}
    respelt = {text: spelling[folded(text)] for text in counts.index}
    changed = sorted(text for text in respelt if respelt[text] != text)
    if changed:
        notify(f"Column {cells.name!r}: {some(changed)} read as {some(respelt[text] for text in changed)}.")
    return cells.map(respelt).astype(object)


def as_classes(written: pd.Series, classes: list[str], path: Path) -> pd.Series:
    """Another sheet's labels as a study's classes, without the samples of any further class."""
    labels = written.map(folded).map({folded(name): name for name in classes})
    if (others := written[labels.isna()]).size:
        found = f"{path.name} has the label {some(sorted(set(others)))}, which is no class of the model"
        if set(classes) - set(labels):
            raise InputError(f"{found}. Write {some(classes, 15)}, or leave the cell blank.")
        notify(f"{found}. That leaves {counted(len(others), 'sample')} without a label.")
    return labels.dropna().astype(pd.CategoricalDtype(classes))


def _splits(cells: pd.Series, settings: Samples) -> pd.Series:
    splits = cells.map(lambda cell: _SPLITS.get(folded(cell)), na_action="ignore")
    unknown = cells[cells.notna() & splits.isna()]
    if len(unknown):
        raise InputError(
            f"{settings.path}, column {settings.split!r}: sample {unknown.index[0]!r} has "
            f"{unknown.iloc[0]!r}. Write train, test or gate, or leave the cell blank to skip the sample."
        )
    return splits


def numbers_of(cells: pd.Series, settings: Samples) -> pd.Series:
    """A column's numbers, with decimal points or commas, and NaN for anything else."""
    numbers = pd.to_numeric(cells.astype("string").str.replace(",", "."), errors="coerce").astype(float)
    commas = cells[numbers.notna()].astype("string").loc[lambda text: text.str.contains(",")]
    if len(commas) and commas.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all():
        raise InputError(
            f"{settings.path}, column {cells.name!r}: in {commas.iloc[0]!r} the comma may mark decimals or "
            "thousands. Write a decimal point, and no thousands separator."
        )
    return numbers


def _covariate(cells: pd.Series, settings: Samples) -> pd.Series:
    numbers = numbers_of(cells, settings)
    words = cells[cells.notna() & numbers.isna()]
    if words.empty:
        return numbers
    # A few words among many different numbers are typing slips, not categories.
    if numbers.nunique() > max(10, len(words)):
        raise InputError(
            f"{settings.path}, column {cells.name!r}: sample {words.index[0]!r} has {words.iloc[0]!r} "
            "among numbers. Write a number, or leave the cell blank."
        )
    return one_spelling(cells)
