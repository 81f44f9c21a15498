"""A feature-by-feature test for the assays that have no differential method of their own."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from oncoflow.assays.detection import substituted
from oncoflow.cohort import Design

SIGNIFICANT_Q = 0.05
_BLOCK_VALUES = 500_000


def q_values(p_values: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's adjustment over the p values that are not NaN."""
    adjusted = np.full(len(p_values), np.nan)
    tested = ~np.isnan(p_values)
    if tested.any():
        adjusted[tested] = stats.false_discovery_control(p_values[tested])
    return adjusted


def feature_tests(features: pd.DataFrame, design: Design) -> pd.DataFrame:
    """The test that suits the outcome: `effect, contrast, p_value, q_value, selected`."""
    return design.outcome.marker_tests(lambda: features, design, partial(class_differences, features, design))


def class_differences(features: pd.DataFrame, design: Design) -> pd.DataFrame:
    """Welch's t test of each feature: `effect, contrast, p_value, q_value, selected`.

    Two classes give the positive one against the other. More give each feature's strongest class
    against the rest, Bonferroni-corrected. A patient's samples of one class count once, as their mean.
    """
    contrasts = design.classes[-1:] if len(design.classes) == 2 else design.classes
    # A block of features at a time, so that the many passes over it stay in the processor's cache.
    width = max(_BLOCK_VALUES // len(features), 64)
    cells, tests = features.to_numpy(dtype=float), []
    for start in range(0, max(cells.shape[1], 1), width):
        labels, units = design.patient_means(pd.DataFrame(substituted(cells[:, start : start + width])))
        means = units.to_numpy()
        tests.append([_welch(means[labels == name], means[labels != name]) for name in contrasts])
    effects, t_values, p_values = np.concatenate(tests, axis=2).swapaxes(0, 1)
    strongest = np.nan_to_num(np.abs(t_values)).argmax(axis=0), np.arange(cells.shape[1])
    p_value = np.minimum(p_values[strongest] * len(contrasts), 1)
    q_value = q_values(p_value)
    columns = {
        "effect": effects[strongest],
        "contrast": np.array(contrasts, dtype=object)[strongest[0]],
        "p_value": p_value,
        "q_value": q_value,
        "selected": q_value < SIGNIFICANT_Q,
    }
    return pd.DataFrame(columns, index=features.columns)


def _welch(cases: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    def moments(group: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        count = np.isfinite(group).sum(axis=0)
        mean = np.nansum(group, axis=0) / count
        return mean, np.sqrt(np.nansum((group - mean) ** 2, axis=0) / (count - 1)), count

    with np.errstate(divide="ignore", invalid="ignore"):
        first, second = moments(cases), moments(others)
        test = stats.ttest_ind_from_stats(*first, *second, equal_var=False)
    return first[0] - second[0], test.statistic, test.pvalue
