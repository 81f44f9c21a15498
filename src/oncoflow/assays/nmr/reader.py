"""An NMR layer from a table, or from spectra in Bruker folders, JCAMP-DX or nmrML files."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from oncoflow.assays.nmr.axis import is_ppm, label_ends
from oncoflow.assays.nmr.bruker import find_experiments, read_experiment
from oncoflow.assays.nmr.fid import Fid, processed
from oncoflow.assays.nmr.jcamp import read_jcamp
from oncoflow.assays.nmr.nmrml import read_nmrml
from oncoflow.assays.nmr.options import Options
from oncoflow.assays.nmr.spectrum import GRID_PPM, Spectrum
from oncoflow.cohort import Layer
from oncoflow.errors import InputError, some
from oncoflow.notices import notify

_SUFFIXES = (".dx", ".jdx", ".jcamp", ".jcm", ".nmrml")


def read(options: Options, samples: Collection[str] | None) -> Layer:
    from oncoflow.tables import read_matrix

    return Layer(read_matrix(options, samples))
