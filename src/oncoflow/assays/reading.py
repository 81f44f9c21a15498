"""Reading one layer outside a study."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from oncoflow.assays import assay_of, options_of


def read_layer(
    path: Any, *, kind: str, samples: Iterable[str] | None = None, **options: object
) -> pd.DataFrame:
    """Read one layer's values, untransformed.

    Parameters
    ----------
    path
        A file or folder; or a DataFrame or an AnnData, to be checked and named as a file would be.
    kind
        The kind of layer, such as "table" or "expression".
    samples
        The known sample ids, which settle which way round a matrix lies.
    options
        The keys that a layer of this kind takes in params.yaml.

    Returns
    -------
    A row for each sample id, and a column for each feature.

    Examples
    --------
    >>> values.to_csv(folder / "serum.csv")
    >>> oncoflow.read_layer(folder / "serum.csv", kind="table").shape
    (60, 12)
    """
    source = {"path" if isinstance(path, str | PathLike) else "data": path}
    settings = options_of(kind).checked({"kind": kind, **source, **options}, where="read_layer")
    known = None if samples is None else [str(sample) for sample in samples]
    return assay_of(kind).read(settings.within(Path()), known).values
