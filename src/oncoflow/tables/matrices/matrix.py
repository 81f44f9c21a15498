"""A matrix of measurements as it was read, and the faults for which it is refused."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.tables.files.exports import Repeats

_MONTH = "(?:Jan|Feb|Mar|Mrz|Mär|Apr|May|Jun|Jul|Aug|Sep|Sept|Oct|Okt|Nov|Dec|Dez)"
_DATE = (
    rf"\d\d?[-. ]+{_MONTH}(?:[-. ]\d+)?|{_MONTH}[- ]\d\d"
    r"|\d{4}-\d\d-\d\d(?: 00:00:00)?|\d\d?[/.]\d\d?[/.]\d{4}"
)


@dataclass(frozen=True)
class Matrix:
    """Samples by features, and the names that the file gives to features beside their ids.

    In `values`, -inf and +inf lie beyond a detection limit, unless the file itself holds `infinities`,
    which are then described there.
    """

    values: pd.DataFrame
    names: dict[str, str]
    where: str
    infinities: str = ""
    repeats: Repeats | None = None

    def locate(self, faulty: np.ndarray) -> str:
        """The first of the cells that a mask marks, in words."""
        row, column = np.unravel_index(np.argmax(faulty), faulty.shape)
        sample, feature = self.values.index[row], self.values.columns[column]
        return f"{self.values.iat[row, column]:g} for {feature!r} in sample {sample!r}"

    def annotation(self) -> pd.DataFrame | None:
        """The column `name` for every feature, if the file names any."""
        features = self.values.columns
        if not any(self.names.values()):
            return None
        return pd.DataFrame(
            {"name": [self.names.get(feature) or feature for feature in features]}, index=features
        )


def checked(matrix: Matrix) -> Matrix:
    """Refuse features that have become dates or that repeat with other values, and infinite values."""
    values, where = matrix.values, matrix.where
    dates = values.columns[values.columns.astype("string[pyarrow]").str.fullmatch(_DATE).to_numpy(bool)]
    if len(dates):
        raise InputError(
            f"{where}: the features {some(dates, 6)} are dates. A spreadsheet does that to genes such as "
            "MARCH1 and SEPT2, and it cannot be undone. Export the table again from its source, or list them "
            "under `ignore`."
        )
    matrix = merged(replace(matrix, values=without_copies(values, where)) if not matrix.repeats else matrix)
    features = matrix.values.columns
    if features.has_duplicates:
        raise InputError(
            f"{where}: the features {some(features[features.duplicated()].unique(), 30)} occur more than "
            "once, with different values. Name a column of unique ids as `feature_id`, set `repeats` to max, "
            "mean, sum, first or number, or list them under `ignore`."
        )
    if matrix.infinities:
        raise InputError(
            f"{where} has {matrix.infinities}. That is "
            "usually the log of zero: give the values before the log, or add 1 before taking it."
        )
    return matrix


def without_copies(values: pd.DataFrame, where: str) -> pd.DataFrame:
    """One of each set of features that agree in label and in every value."""
    if not values.columns.has_duplicates:
        return values
    is_copy = values.columns.duplicated(keep=False)
    repeated = values.loc[:, is_copy]
    is_copy[is_copy] = pd.DataFrame(repeated.to_numpy().T).assign(label=repeated.columns).duplicated()
    if is_copy.any():
        notify(
            f"{Path(where).name}: dropped {is_copy.sum()} identical copies of "
            f"{some(values.columns[is_copy].unique())}."
        )
    return values.loc[:, ~is_copy]


def merged(matrix: Matrix) -> Matrix:
    """One feature for each label, by the rule for repeats. No rule looks beyond the sample at hand."""
    values, rule = matrix.values, matrix.repeats
    if not rule or not values.columns.has_duplicates:
        return matrix
    if rule == "number":
        return replace(matrix, values=_numbered(without_copies(values, matrix.where), matrix.where))
    groups = values.loc[:, values.columns.duplicated(keep=False)].T.groupby(level=0)
    # Beside a measured value, one below detection adds nothing.
    measured = groups.obj.replace(-np.inf, np.nan).groupby(level=0)
    ones = groups.nth(0) if rule == "first" else measured.agg(rule).where(measured.count() > 0, groups.max())
    kept = values.loc[:, ~values.columns.duplicated()].copy()
    kept[ones.index] = ones.T
    notify(
        f"{Path(matrix.where).name}: of the repeats of {some(ones.index)}, each sample's {rule} was taken."
    )
    return replace(matrix, values=kept)


def _numbered(values: pd.DataFrame, where: str) -> pd.DataFrame:
    labels = values.columns.to_series()
    ranks = labels.groupby(level=0).cumcount()
    if ranks.any():
        notify(f"{Path(where).name}: features that share a name were numbered: {some(labels[ranks == 1])}.")
    return values.set_axis(
        [f"{label} ({rank + 1})" if rank else label for label, rank in zip(labels, ranks, strict=True)],
        axis=1,
    )
