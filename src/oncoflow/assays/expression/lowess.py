"""Robust locally weighted regression (Cleveland 1979), for the mean-variance trend."""

import numpy as np

_ROBUSTNESS_PASSES = 3
_ANCHOR_SPACING = 0.01


def lowess(x: np.ndarray, y: np.ndarray, *, span: float) -> tuple[np.ndarray, np.ndarray]:
    """The curve at anchors a hundredth of the range apart, between which it is straight."""
    order = np.argsort(x)
    x, y = x[order], y[order]
    anchors = _anchors(x)
    width = min(len(x), max(2, int(span * len(x) + 1e-7)))
    starts = np.searchsorted(x[: len(x) - width] + x[width:], 2 * anchors)
    windows = [slice(start, start + width) for start in starts]
    nearness = [_tricube(x[window] - anchor) for window, anchor in zip(windows, anchors, strict=True)]
    centred, at = x - x.mean(), anchors - x.mean()
    terms = np.array([np.ones(len(x)), centred, centred**2, y, centred * y])
    trust = np.ones(len(x))
    curve = np.full(len(anchors), np.median(y))
    for _ in range(_ROBUSTNESS_PASSES + 1):
        trusted = terms * trust
        sums = np.array([trusted[:, window] @ near for window, near in zip(windows, nearness, strict=True)])
        fitted = sums[:, 0] > 0
        _, mean_x, mean_xx, mean_y, mean_xy = sums[fitted].T / sums[fitted, 0]
        variance = mean_xx - mean_x**2
        variance[variance <= max((0.001 * (x[-1] - x[0])) ** 2, 1e-12)] = np.inf
        curve[fitted] = mean_y + (mean_xy - mean_x * mean_y) / variance * (at[fitted] - mean_x)
        misses = np.abs(y - np.interp(x, anchors, curve))
        limit = 6 * np.median(misses)
        if limit <= 1e-7 * misses.mean():
            break
        trust = (1 - np.minimum(misses / limit, 1) ** 2) ** 2
    return anchors, curve


def _anchors(x: np.ndarray) -> np.ndarray:
    spacing = _ANCHOR_SPACING * (x[-1] - x[0])
    anchors = [x[0]]
    while anchors[-1] < x[-1]:
        following, beyond = np.searchsorted(x, [anchors[-1], anchors[-1] + spacing], side="right")
        anchors.append(x[max(following, beyond - 1)])
    return np.array(anchors)


def _tricube(offsets: np.ndarray) -> np.ndarray:
    distances = np.abs(offsets) / (max(-offsets[0], offsets[-1]) or 1)
    remainder = 1 - distances * distances * distances
    return remainder * remainder * remainder
