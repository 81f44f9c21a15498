"""Betas from tables that give each sample several columns: two signals, or a detection p value."""

import re

import numpy as np

from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.tables.files.exports import METHYLATED, UNMETHYLATED
from oncoflow.tables.files.vocabulary import DETECTION_P, is_detection_p
from oncoflow.tables.matrices.labelling import Labelling
from oncoflow.tables.matrices.sample_names import extracted

_ILLUMINA_OFFSET = 100
_LARGEST_P = 0.01


def make_betas(labelling: Labelling) -> None:
    """Rewrite the samples' columns of the grid as betas, missing where a probe was not detected."""
    if labelling.samples_in == "rows":
        return
    grid = labelling.grid
    header, values = grid.header, grid.values
    columns = [at for at, sample in enumerate(labelling.column_labels) if sample]
    headings = [header[at] for at in columns]
    if owners := extracted(headings, [METHYLATED]):
        partners = {owner: at for at, owner in enumerate(extracted(header, [UNMETHYLATED]) or ()) if owner}
        for at, owner in zip(columns, owners, strict=True):
            if owner not in partners:
                raise InputError(
                    f"{grid.where} has no unmethylated signal for {header[at]!r}. Export the betas."
                )
            methylated, unmethylated = values[:, [at, partners[owner]]].clip(min=0).T
            with np.errstate(invalid="ignore"):
                values[:, at] = methylated / (methylated + unmethylated + _ILLUMINA_OFFSET)
        notify(f"{grid.name}: betas were made from the signals as M / (M + U + 100), without normalisation.")
    stems = owners or [re.sub(r"(?i)[ ._-]+(avg[ ._])?beta$", "", heading) for heading in headings]
    failures = 0
    for at, detection in _detection_columns(labelling, dict(zip(columns, stems, strict=True))).items():
        failed = values[:, detection] > _LARGEST_P
        values[failed, at] = np.nan
        failures += failed.sum()
    if failures:
        notify(f"{grid.name}: {failures:,} values with a detection p over {_LARGEST_P} were read as missing.")


def _detection_columns(labelling: Labelling, samples: dict[int, str]) -> dict[int, int]:
    """Each sample's column of p values: the next, if that holds for all, or else the one of its name."""
    header = labelling.grid.header
    every = [at for at, name in enumerate(header) if is_detection_p(name)]
    found = {at - 1: at for at in every}
    if found.keys() != samples.keys():
        by_name = {DETECTION_P.sub("", header[at]): at for at in every}
        found = {at: by_name[stem] for at, stem in samples.items() if stem in by_name}
    if unused := [header[at] for at in sorted(set(every).difference(found.values()))]:
        notify(f"{labelling.grid.name}: the detection p values {some(unused)} fit no sample, and are unused.")
    return found
