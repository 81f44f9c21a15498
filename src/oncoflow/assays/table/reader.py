"""A `table` layer: any numbers, such as metabolite concentrations."""

from collections.abc import Collection

import numpy as np

from oncoflow.assays.gaps import finite
from oncoflow.assays.table.options import Options
from oncoflow.cohort import Layer
from oncoflow.errors import InputError
from oncoflow.tables.matrices.matrix import checked
from oncoflow.tables.matrices.matrix_files import read_unchecked

# Baseline noise leaves a few intensities below zero; scaled or logged values have far more there.
_MOST_NEGATIVE = 0.3


def read(options: Options, samples: Collection[str] | None) -> Layer:
    matrix = checked(read_unchecked(options, samples, dtype=np.float64, usually="rows"))
    negative = finite(matrix.values) < 0
    if options.transform == "log" and negative.mean() > _MOST_NEGATIVE:
        raise InputError(
            f"{matrix.where}: {negative.mean():.0%} of the values are negative, such as "
            f"{matrix.locate(negative)}, so they are already logged or scaled. Set `transform: none`."
        )
    return Layer(matrix.values, matrix.annotation())
