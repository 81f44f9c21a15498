"""An NMR layer from its files."""

from collections.abc import Collection

from oncoflow.assays.nmr.options import Options
from oncoflow.cohort import Layer


def read(options: Options, samples: Collection[str] | None) -> Layer:
    from oncoflow.tables import read_matrix

    return Layer(read_matrix(options, samples))
