"""Reading one layer outside a study."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from oncoflow.assays import assay_of, options_of


def read_layer(
    path: str | Path, *, kind: str, samples: Iterable[str] | None = None, **options: object
) -> pd.DataFrame:
    """The file's values, untransformed, with a row for each sample id.

    A value below a detection limit that the file does not state is -inf, and one above it +inf.
    `samples`, the known ids, settles which way round a matrix lies. `options` are the keys that a
    layer of this `kind` takes in params.yaml.
    """
    settings = options_of(kind).checked({"kind": kind, "path": path, **options}, where="read_layer")
    known = None if samples is None else [str(sample) for sample in samples]
    return assay_of(kind).read(settings.within(Path()), known).values
