"""From the tests of several contrasts to one table of features, and from that to markers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from oncoflow.assays.univariate import q_values

FEWEST_MARKERS = 20
# The key in a table's `attrs` by which a test asks for another number.
FEWEST = "fewest_markers"


def strongest_contrasts(
    tests: dict[str, pd.DataFrame], columns: Sequence[str], index: pd.Index
) -> pd.DataFrame:
    """Each feature's most significant contrast, Bonferroni-corrected for their number, with q values."""
    if not tests:
        return pd.DataFrame(np.nan, index=index, columns=[*columns, "p_value", "q_value"])
    if len(tests) == 1:
        table = next(iter(tests.values())).set_axis(index)
        return table.assign(q_value=q_values(table["p_value"].to_numpy()))
    p_values = np.array([test["p_value"] for test in tests.values()])
    best = np.nan_to_num(p_values, nan=2).argmin(axis=0)
    stacked = pd.concat(tests.values(), ignore_index=True)
    table = stacked.iloc[best * len(index) + np.arange(len(index))].set_axis(index)
    p_value = np.minimum(table["p_value"].to_numpy() * len(tests), 1)
    contrast = np.where(np.isnan(p_value), None, np.array(list(tests), dtype=object)[best])
    return table.assign(p_value=p_value, q_value=q_values(p_value), contrast=contrast)


def best_markers(table: pd.DataFrame, q_level: float, most: int) -> pd.DataFrame:
    """The significant rows, best first, made up to a handful with the next best, and marked `selected`.

    With several contrasts, the classes take turns, so that an easy class does not take every place.
    """
    table = table.assign(selected=table["q_value"] < q_level)
    candidates, fewest = table[table["selected"]], table.attrs.get(FEWEST, FEWEST_MARKERS)
    if len(candidates) < fewest:
        candidates = table.dropna(subset="p_value").nsmallest(fewest, "p_value")
    ranked = candidates.sort_values("p_value", kind="stable")
    if "contrast" in ranked and ranked["selected"].all():
        ranked = ranked.iloc[np.argsort(ranked.groupby("contrast").cumcount().to_numpy(), kind="stable")]
    return ranked.head(most)
