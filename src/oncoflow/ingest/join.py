"""Joining a study's layers to its sample sheet, by id alone."""

import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from oncoflow.assays import assay_of
from oncoflow.assays.layer_options import LayerOptions
from oncoflow.cohort import Cohort, Design, Layer
from oncoflow.config.samples import Samples
from oncoflow.errors import InputError, some
from oncoflow.ingest.headings import heads_patients, heads_technical
from oncoflow.ingest.layer_columns import layer_columns
from oncoflow.ingest.patients import could_be_ids, patients_of
from oncoflow.ingest.recodings import without_features, without_recodings
from oncoflow.ingest.sheet import Sheet, folded, read_like, read_samples
from oncoflow.ingest.target_copies import without_target_copies
from oncoflow.ingest.technical import technical_columns
from oncoflow.notices import collect_notices, notify
from oncoflow.outcome import outcome_named
from oncoflow.settings import Settings
from oncoflow.tables.matrices.options import StudyIds
from oncoflow.tables.sheets.sample_ids import id_mismatch_hint, match_samples

_SYMBOL_LETTERS = 4


def read_cohort(samples: Samples, layers: dict[str, LayerOptions], *, like: Design | None = None) -> Cohort:
    """Read a study's files. Relative paths are taken from the current folder.

    Samples and features are sorted, so that their order in the files changes nothing. A further
    cohort takes its classes from the design that it is `like`, and may lack some of them.
    """
    with collect_notices() as notices:
        if like is None:
            sheet = read_samples(samples.within(Path()))
        else:
            sheet = read_like(samples.within(Path()), like).of_classes(like.classes, samples.path)
        left_out = dict(sheet.left_out)
        joined, file_ids = {}, {}
        for name in sorted(layers):
            options = _ignoring(layers[name].within(Path()), sheet, samples)
            joined[name], file_ids[name] = _read_layer(name, options, sheet, left_out)
        measured = sheet.samples.index.isin([id_ for ids in file_ids.values() for id_ in ids.index])
        left_out |= dict.fromkeys(sheet.samples.index[~measured], "no data in any layer")
        kept = sheet.samples[measured]
        file_ids = {name: ids.reindex(kept.index) for name, ids in file_ids.items()}
        columns = [column for _, column in sheet.cells[measured].items()]
        for name, ids in file_ids.items():
            found = layer_columns(layers[name].within(Path()), ids.dropna(), partial(_is_wanted, samples))
            columns += [column.reindex(kept.index) for column in found]
        patients = patients_of(kept, columns, samples)
        order = like.classes if like else outcome_named(samples.outcome).label_order(kept["label"], samples)
        labels = kept["label"].astype(pd.CategoricalDtype(order))
        for name, layer in joined.items():
            if not layers[name].as_it_stands:
                layer = _without_patient_numbers(name, layer, samples)
            layer = without_target_copies(name, layer, sheet.targets)
            joined[name] = without_recodings(name, layer, kept["written"], patients)
        facts = [column for column in columns if not _is_gene(str(column.name), joined)]
        technical = technical_columns(facts, file_ids, kept["label"], samples)
    return Cohort(
        design=Design(labels, patients, sheet.covariates[measured], samples.outcome, sheet.targets[measured]),
        layers=joined,
        technical=technical,
        batches=kept["batch"].rename(samples.batch) if samples.batch else None,
        held_out=kept.index[kept["split"] == "test"],
        gate=kept.index[kept["split"] == "gate"],
        left_out=dict(sorted(left_out.items())),
        notices=[_without_folders(notice, [samples, *layers.values()]) for notice in notices],
    )


def _names_patients(settings: Samples, heading: str) -> bool:
    return heads_patients(heading) or (
        settings.patient is not None and folded(heading) == folded(settings.patient)
    )


def _is_wanted(settings: Samples, heading: str) -> bool:
    return _names_patients(settings, heading) or heads_technical(heading)


def _is_gene(heading: str, layers: dict[str, Layer]) -> bool:
    """KIT is a gene, where a layer has it as a feature."""
    return len(heading) <= _SYMBOL_LETTERS and any(heading in layer.values for layer in layers.values())


def _without_patient_numbers(name: str, layer: Layer, settings: Samples) -> Layer:
    """Patients are often numbered class by class."""
    features = layer.values.columns
    # Probes and accessions, which may be a million, end in digits.
    worded = features[~features.astype("string[pyarrow]").str.contains(r"\d$").to_numpy(bool)]
    named = [feature for feature in worded if _names_patients(settings, feature)]
    if numbers := [feature for feature in named if could_be_ids(layer.values[feature])]:
        notify(f"Layer {name!r}: left out {some(numbers)}, which number the patients.")
    return without_features(name, layer, pd.Index(numbers))


def _ignoring(options: LayerOptions, sheet: Sheet, settings: Samples) -> LayerOptions:
    """The layer's options, with the columns that the sheet uses added to `ignore`."""
    named = (*settings.covariates, settings.batch, *settings.where) if options.as_it_stands else ()
    facts = {folded(name) for name in named if name} - set(map(folded, settings.outcome_columns))
    used = [column for column in sheet.columns if folded(column) not in facts]
    return options.model_copy(update={"ignore": (*options.ignore, *used)})


def _read_layer(
    name: str, options: LayerOptions, sheet: Sheet, left_out: dict[str, str]
) -> tuple[Layer, pd.Series]:
    """The layer under the sheet's ids, and the file's own id for each of its samples."""
    known = StudyIds([*sheet.samples.index, *sheet.left_out])
    layer = assay_of(options.kind).read(options, known)
    ids, cells = layer.values.index, layer.values.to_numpy()
    matched = match_samples(ids, known)
    strangers = [*known.strangers, *(id_ for id_ in ids if id_ not in matched)]
    row_of = {matched[id_]: row for row, id_ in enumerate(ids) if matched.get(id_) in sheet.samples.index}
    absent = sheet.samples.index.difference(list(row_of))
    if not row_of:
        raise InputError(f"{options.path} has none of the study's samples. {id_mismatch_hint(ids, absent)}")
    if strangers and len(absent):
        notify(
            f"Layer {name!r} and the sample sheet differ in some ids. {id_mismatch_hint(strangers, absent)}"
        )
    left_out |= dict.fromkeys(strangers, f"in layer {name!r}, but not matched to the sample sheet")

    # fmax skips NaN, and makes no copy of the matrix.
    has_values = ~np.isnan(np.fmax.reduce(cells, axis=1))
    empty = sorted(sample for sample, row in row_of.items() if not has_values[row])
    if empty:
        notify(f"Layer {name!r} has only blanks for {some(empty)}, which count as lacking it.")
    samples = pd.Index(sorted(row_of.keys() - set(empty)), name="sample", dtype=object)
    order = layer.values.columns.argsort()
    features = layer.values.columns[order]
    values = _reordered(cells, [row_of[sample] for sample in samples], order)
    annotation = None if layer.annotation is None else layer.annotation.sort_index()
    file_ids = pd.Series(ids[[row_of[sample] for sample in samples]], index=samples, dtype=object)
    return Layer(pd.DataFrame(values, index=samples, columns=features, copy=False), annotation), file_ids


def _reordered(cells: np.ndarray, rows: list[int], columns: np.ndarray) -> np.ndarray:
    """A row-major copy, made in blocks that stay in the processor's cache whichever way `cells` lies."""
    copy = np.empty((len(rows), len(columns)), dtype=cells.dtype)
    for start in range(0, len(columns), 512):
        copy[:, start : start + 512] = cells[:, columns[start : start + 512]][rows]
    return copy


def _without_folders(notice: str, sections: list[Settings]) -> str:
    """Notices reach the report, which is handed to people who should not learn the user's folders."""
    folders = {path.parent for section in sections for path in section.within(Path()).paths().values()}
    for folder in sorted(folders, key=lambda folder: -len(folder.parts)):
        if folder.name:
            notice = notice.replace(f"{folder}{os.sep}", "")
    return notice
