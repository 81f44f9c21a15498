"""Labelling a grid's rows and columns, by the layer's options, the sheet's ids and what exported it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from oncoflow.errors import InputError, some, suggestion
from oncoflow.notices import notify
from oncoflow.tables.files import vocabulary
from oncoflow.tables.files.exports import LEADING_COLUMNS, Axis, Repeats, named
from oncoflow.tables.files.spelling import NumberStyle, looks_numeric
from oncoflow.tables.matrices.feature_ids import (
    bound_to_file,
    common_names,
    completed,
    feature_ids,
    is_distinct,
    is_running,
)
from oncoflow.tables.matrices.folders import path_names, sample_name
from oncoflow.tables.matrices.grid import Grid
from oncoflow.tables.matrices.long_tables import widened
from oncoflow.tables.matrices.options import TableOptions
from oncoflow.tables.matrices.orientation import orient
from oncoflow.tables.matrices.sample_names import as_regex, decorations, extracted, joined, members

_FOOT_ROWS = 3


@dataclass(frozen=True)
class Labelling:
    """How to take a grid: a label for each row and column, '' for those to skip.

    `names` gives features, by label, the names that people know them by. `repeats` is the format's own
    rule for features of one label.
    """

    grid: Grid
    samples_in: Axis
    row_labels: list[str]
    column_labels: list[str]
    names: dict[str, str] = field(default_factory=dict)
    skipped_rows: Sequence[int] = ()
    missing_code: float | None = None
    repeats: Repeats | None = None


@dataclass(frozen=True)
class Labeller:
    """One grid, and all that is known of it."""

    grid: Grid
    path: Path
    options: TableOptions
    known: Collection[str]

    def labelling(self, *, stated: Axis | None, usually: Axis) -> Labelling:
        grid, export, options = self.grid, self.grid.export, self.options
        value = self._column("value", export.value)
        if value is not None:
            is_single = export.value and not export.sample and not options.sample_id
            return self.one_sample(value) if is_single else self._long(value)
        if (sample := self._column("sample_id")) is not None:
            return self._in_rows(sample)
        across, down = (
            len(list(filter(None, extracted(labels, self._patterns()) or ())))
            for labels in (grid.header, grid.column(0))
        )
        if self._column("feature_id") is not None or (not stated and across > 1 and not down):
            stated = "columns"
        stated = export.samples_in or stated
        default = next(iter(named(export.sample, grid.header)), None)
        axis, ids = orient(
            grid, self.known, stated=stated, usually=usually, ignore=options.ignore, default=default
        )
        return self._in_columns() if axis == "columns" else self._in_rows(ids)

    def one_sample(self, value: int) -> Labelling:
        grid = self.grid
        labels, _ = self._features() if any(grid.header) else (grid.column(0), 0)
        samples = [
            sample_name(self.path, self.known) if at == value else "" for at in range(len(grid.header))
        ]
        return Labelling(grid, "columns", labels, samples, common_names(grid, labels), self._controls())

    def _in_columns(self) -> Labelling:
        grid = self.grid
        labels, ids = self._features()
        headings = ["" if vocabulary.is_detection_p(name) else name for name in self._measured(ids)]
        samples = self._samples(headings)
        # A spreadsheet's row of totals says so in its first cell, wherever the ids are.
        for row, cell in enumerate(grid.column(0)[-_FOOT_ROWS:][::-1]):
            labels[-1 - row] = cell if vocabulary.is_summary(cell) else labels[-1 - row]
        skipped = self._controls()
        return Labelling(
            grid,
            "columns",
            _respelled(labels),
            samples,
            common_names(grid, labels),
            skipped,
            repeats="number" if ids is None else grid.export.repeats,
        )

    def _in_rows(self, ids: int) -> Labelling:
        grid, export = self.grid, self.grid.export
        labels, features = grid.column(ids), _respelled(self._measured(ids))
        seconds = [grid.row(row) for row in named(export.ids, labels[:5])]
        if seconds:
            seconds = [[feature and other for feature, other in zip(features, seconds[0], strict=True)]]
            features = completed(features, seconds, self._as_they_are(), grid.name)
        numbers = list(filter(str.isdigit, features))
        is_counted = numbers in ([str(start + at) for at in range(len(numbers))] for start in (0, 1))
        if (
            is_counted
            and 2 * len(numbers) > len(features)
            and not (self.options.feature_id or self.options.plain)
            and self.options.data is None
        ):
            bound = dict(zip(numbers, bound_to_file(numbers, grid, "header"), strict=True))
            features = [bound.get(feature, feature) for feature in features]
        skipped = [
            row
            for row in [*named(export.bookkeeping, labels), *self._controls()]
            if labels[row] not in self.known
        ]
        return Labelling(grid, "rows", self._samples(labels), features, skipped_rows=skipped)

    def _long(self, value: int) -> Labelling:
        grid, export = self.grid, self.grid.export
        texts = {at: grid.column(at) for at in grid.verbatim if at != value}
        sample = self._column("sample_id", export.sample)
        if sample is None:
            holds = {at: list(set(labels)) for at, labels in texts.items()}
            sample = max(
                texts,
                default=0,
                key=lambda at: (
                    members(holds[at], self.known).any() or bool(decorations(holds[at], self.known)),
                    vocabulary.heads_samples(grid.header[at]),
                ),
            )
        feature = self._column("feature_id", export.ids)
        if feature is None:
            others = [at for at in texts if at != sample]
            others = [at for at in others if vocabulary.heads_features(grid.header[at])] or others
            if len(others) != 1:
                raise InputError(
                    f"{grid.where} is a long table. Name its column of features as `feature_id`."
                )
            feature = others[0]
        seconds = [grid.column(at) for at in named(export.ids, grid.header) if at != feature]
        features = completed(grid.column(feature), seconds, self._as_they_are(), grid.name)
        if unnamed := features.count(""):
            notify(f"{grid.name}: left out {unnamed} rows that have no {grid.header[feature]!r}.")
        if not self.options.feature_id and is_running(grid.header[feature], list(dict.fromkeys(features))):
            features = bound_to_file(features, grid, grid.header[feature])
        labels = grid.column(sample)
        for row in self._controls():
            features[row] = ""
        distinct = list(dict.fromkeys(labels))
        names = dict(zip(distinct, self._samples(distinct), strict=True))
        notify(
            f"{grid.name}: read as a long table of {grid.header[value]!r}, with samples in "
            f"{grid.header[sample]!r} and features in {grid.header[feature]!r}."
        )
        wide, samples = widened(
            grid, [names[label] for label in labels], features, value, may_repeat=bool(self.options.repeats)
        )
        return Labelling(wide, "rows", samples, wide.header)

    def _column(self, option: str, patterns: str = "") -> int | None:
        """The column that an option names, or else the export's. New samples may come in a plainer table."""
        header, name = self.grid.header, getattr(self.options, option)
        if name is None or (option, name) == ("feature_id", "header"):
            return next(iter(named(patterns, header)), None)
        names = [heading or f"column {at + 1}" for at, heading in enumerate(header)]
        if name in names:
            return names.index(name)
        if option == "sample_id" and name == self.grid.above:
            return None
        self._unmet(f"`{option}` names {name!r}, which is no column. {suggestion(name, names[:1000])}")
        return None

    def _unmet(self, fault: str) -> None:
        if self.known or self.grid.export.quantities or self.grid.export.value:
            raise InputError(f"{self.grid.where}: {fault}")
        if self.options.data is None:
            notify(f"{self.grid.name} was read as a plain table: {fault}")

    def _patterns(self) -> Sequence[str]:
        pattern = self.options.sample_pattern
        return [as_regex(pattern)] if pattern else self.grid.export.quantities

    def _samples(self, labels: list[str]) -> list[str]:
        """The sample that each label stands for, '' for none."""
        grid, names = self.grid, extracted(labels, self._patterns())
        if names:
            example = next(label for label, name in zip(labels, names, strict=True) if name)
            notify(f"{grid.name}: samples are named like {example!r}; `sample_pattern` overrides that.")
        elif self.options.sample_pattern:
            self._unmet(
                f"`sample_pattern` fits none of the names, such as {some(filter(None, labels[::-1]))}."
            )
        if not names:
            names = path_names(labels, self.known) if grid.export.paths else labels
        return joined(labels, names, self.known, grid.where)

    def _as_they_are(self) -> Collection[str] | None:
        return None if self.options.repeats else self.options.ignore

    def _features(self) -> tuple[list[str], int | None]:
        chosen = self._column("feature_id")
        if chosen is None and self.options.plain:
            chosen = next((at for at in self.grid.verbatim if is_distinct(self.grid.column(at))), None)
        return feature_ids(self.grid, chosen, samples=self.known, as_they_are=self._as_they_are())

    def _measured(self, ids: int | None) -> list[str]:
        """The header, with '' for the column of ids and for the export's bookkeeping."""
        grid, export, header = self.grid, self.grid.export, np.array(self.grid.header, object)
        first = max([grid.first_measured - 1, *named(export.after, grid.header[:LEADING_COLUMNS])]) + 1
        others = np.arange(len(header)) < first
        others[named(export.bookkeeping, grid.header)] = True
        others[others] = [
            name not in self.known and name not in (self.options.keep or ()) for name in header[others]
        ]
        # An unnamed column before the ids holds row numbers.
        unnamed = (header == "") & ~others & (np.arange(len(header)) > (ids or 0))
        unnamed[unnamed] = ~np.isnan(grid.numbers(np.ones(grid.height, bool), unnamed)).all(axis=0)
        if unnamed.any():
            raise InputError(
                f"{grid.where}: column {unnamed.argmax() + 1} holds numbers but has no name. Name it, or "
                "delete it."
            )
        if ids is not None:
            header[ids] = ""
        if listed := some(filter(None, header[others]), 12):
            notify(f"{grid.name}: left out these columns, as they are not measurements: {listed}.")
        return np.where(others, "", header).tolist()

    def _controls(self) -> list[int]:
        grid, (columns, marks) = self.grid, self.grid.export.controls
        cells = [grid.column(at) for at in named(columns, grid.header)]
        rows = sorted({row for column in cells for row, cell in enumerate(column) if re.search(marks, cell)})
        if rows:
            notify(f"{grid.name}: {len(rows)} rows are controls, decoys or contaminants, not measurements.")
        return rows


def _respelled(features: list[str]) -> list[str]:
    """Chemical shifts are labels, but a spreadsheet respells them with the other numbers."""
    if not looks_numeric(features[len(features) // 2]):
        return features
    style = NumberStyle("," if any("," in label for label in features[:100]) else ".")
    return list(map(style.respelled, features))
