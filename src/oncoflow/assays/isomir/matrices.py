"""Matrices of miRNA totals, of isomiRs named by their shifts, or of this assay's own `miRNA|type` columns."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import sparse

from oncoflow.assays.detection import undetected_as_zero
from oncoflow.assays.isomir.isoform_types import (
    FOUR_TYPES,
    TOTAL,
    feature_names,
    four_type,
    isoform_table,
    table_axes,
)
from oncoflow.assays.isomir.options import Options
from oncoflow.assays.isomir.scale import check_scale
from oncoflow.cohort import Layer
from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.tables.matrices.matrix_files import read_matrix

# As in hsa-miR-21-5p|0|-1, or hsa-miR-21-5p|+1|0(+2U) with two bases added.
_SHIFTED = (
    r"^(?P<mirna>[^|]+)\|(?P<shift5>[+-]?\d{1,3})\|(?P<shift3>[+-]?\d{1,3})(?P<tail>\(\+\d*[A-Z]+\))?\|?$"
)


def read_isomir_matrix(options: Options, samples: Collection[str] | None) -> Layer:
    values = read_matrix(options, samples, usually="columns")
    if options.check_scale:
        check_scale(values, log=options.scale == "log", where=options.path)
    if options.cross_mapped == "drop" or options.rows == "hairpin":
        notify(f"{options.path.name} is a matrix, on which `cross_mapped` and `rows` have no effect.")
    shifts = values.columns.str.extract(_SHIFTED)
    is_shifted = shifts["mirna"].notna().to_numpy()
    if is_shifted.all():
        moved3 = (shifts["shift3"].astype(int) != 0) | shifts["tail"].notna()
        kinds = four_type(shifts["shift5"].astype(int).to_numpy(), moved3.to_numpy())
        rows, mirnas = pd.factorize(shifts["mirna"], sort=True)
        return Layer(_by_type(values, rows * len(FOUR_TYPES) + kinds, mirnas, list(FOUR_TYPES), options))
    if is_shifted.any():
        raise InputError(
            f"{options.path} names isomiRs as miRNA|5' shift|3' shift, except "
            f"{some(values.columns[~is_shifted])}. Name those alike, or list them under `ignore`."
        )
    mirnas, types = table_axes(values.columns)
    if not types or feature_names(mirnas, [*types, TOTAL]).isin(values.columns).all():
        return Layer(values)
    cells = feature_names(mirnas, types).get_indexer(values.columns)
    notify(
        f"{options.path.name}: a type that a miRNA lacks counts as 0, and totals are the sums of the types."
    )
    return Layer(_by_type(values.loc[:, cells >= 0], cells[cells >= 0], mirnas, types, options))


def _by_type(
    values: pd.DataFrame, cells: np.ndarray, mirnas: pd.Index, types: list[str], options: Options
) -> pd.DataFrame:
    """Add each column into its cell of the flattened table."""
    amounts, log = undetected_as_zero(values.to_numpy()), options.scale == "log"
    if log:
        if (amounts < 0).any():
            raise InputError(
                f"{options.path} has negative log values, so its isoforms cannot be added up. "
                "Give counts, or log2(x + 1)."
            )
        notify(f"{options.path.name}: the values were taken as log2(x + 1), to add isoforms up.")
        amounts = np.exp2(amounts) - 1
    shape = len(cells), len(mirnas) * len(types)
    adding = sparse.csr_array((np.ones(len(cells)), (np.arange(len(cells)), cells)), shape=shape)
    sums = (np.nan_to_num(amounts, posinf=np.inf) @ adding).reshape(len(values), len(mirnas), len(types))
    if (gaps := np.isnan(amounts)).any():
        notify(f"{options.path.name}: a missing isoform counts as 0, unless all of its miRNA's are missing.")
        sums[(~gaps @ adding).reshape(sums.shape).sum(axis=2) == 0] = np.nan
    table = isoform_table(sums, samples=values.index, mirnas=mirnas, types=types)
    return np.log2(table + 1) if log else table
