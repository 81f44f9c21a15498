"""The two scales on which a group's mean can be taken: M-values and betas."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

# Keeps betas of 0 and 1 finite as M-values, and their variance above zero.
_OFFSET = 2**-13
_UNCHANGED_Z = 2
_LEAST_GAIN = 0.05


class Scale(NamedTuple):
    """From betas to the values that are averaged, back again, and how their variance follows their mean."""

    name: str
    from_betas: Callable[[np.ndarray], np.ndarray]
    to_betas: Callable[[np.ndarray], np.ndarray]
    variance_at: Callable[[np.ndarray], np.ndarray]


M_VALUES = Scale(
    "m",
    lambda betas: np.log((betas + _OFFSET) / (1 - betas + _OFFSET)),
    lambda values: (expit(values) * (1 + 2 * _OFFSET) - _OFFSET).round(8).clip(0, 1),
    np.ones_like,
)
BETAS = Scale(
    "beta",
    np.copy,
    lambda values: values.clip(0, 1),
    lambda means: np.maximum(means * (1 - means), _OFFSET),
)


def agree_better_in_betas(z: np.ndarray, mean_betas: np.ndarray) -> bool:
    """Whether the probes that look unchanged are clearly better centred in betas than in M-values.

    `z` has the probes' statistics in M-values, then in betas.

    A wider group has its mean beta nearer to 0.5 than its mean M-value implies. So if the groups differ in
    spread alone, they agree on one scale at most. On the other, low and high probes lean opposite ways.
    """
    unchanged = np.abs(z).min(axis=0) < _UNCHANGED_Z
    in_m, in_betas = np.abs(
        z[:, unchanged].clip(-_UNCHANGED_Z, _UNCHANGED_Z) @ (1 - 2 * mean_betas[unchanged])
    )
    return bool(in_m - in_betas > _LEAST_GAIN * unchanged.sum())
