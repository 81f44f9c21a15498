"""Where the classes lie among a site's scores: a mixture that has the shape of training's.

At the site, a sample of class k has the evidence `offset + gain * (separation * mean_k + noise)`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

_SHARES = np.linspace(0.02, 0.98, 25)
# Classes seldom lie as far apart elsewhere as they did at home.
_SEPARATIONS = np.linspace(0.3, 1.3, 11)
_USUAL_SEPARATION, _SEPARATION_DOUBT = 0.9, 0.25
# How far scores may move, in their deviations, when the features move by one of theirs.
_SCORE_SHIFT = 1.5
_CONCENTRATION = 2.0
_STEPS = 15
# The noise is Student's, so that a few outlying samples do not pass for a rare class.
_FREEDOM = 4


@dataclass(frozen=True)
class Shape:
    """Training's evidence, classes x axes, on axes along which a class has a deviation of 1."""

    means: np.ndarray
    axes: np.ndarray

    @classmethod
    def of(cls, means: np.ndarray, covariance: np.ndarray) -> "Shape":
        """From the classes' mean evidence, and its covariance within them. Both are centred."""
        # The constant puts first the one direction in which centred evidence cannot vary.
        variances, directions = (part[..., 1:] for part in np.linalg.eigh(covariance - 1e6))
        axes = directions / np.sqrt(np.maximum(variances, max(1e-2 * variances.max(), 1e-12)))
        return cls(means @ axes, axes)


class Mixture(NamedTuple):
    """`offset` is in evidence. `memberships` are samples x classes."""

    offset: np.ndarray
    gain: float
    separation: float
    memberships: np.ndarray


class _Fit(NamedTuple):
    merit: float
    offset: np.ndarray
    gain: float
    separation: float
    memberships: np.ndarray


def fit_mixture(
    evidence: np.ndarray,
    shape: Shape,
    *,
    labels: np.ndarray,
    shares: np.ndarray | None,
    unaligned: np.ndarray,
    displacement: float,
) -> Mixture:
    """The posterior mean, over the separation and any unknown `shares` of the samples whose label is -1.

    The less the features were displaced, the more the `unaligned` evidence is believed about the shares.
    """
    points, class_count = evidence @ shape.axes, len(shape.means)
    unknown = labels < 0
    allowed = unknown[:, None] | (labels[:, None] == np.arange(class_count))
    counts, centre = allowed[~unknown].sum(axis=0), points.mean(axis=0)
    variance = max(points.var(axis=0, ddof=1).sum(), 1e-12)
    first_seen = (unaligned @ shape.axes).mean(axis=0)
    doubt = (_SCORE_SHIFT * displacement) ** 2 + 1 / len(points) + 0.02 * (1 + shape.means.var(axis=0))

    def fit(own: np.ndarray, separation: float) -> _Fit:
        overall = (counts + own * unknown.sum()) / len(points)
        mean = overall @ shape.means
        between = separation**2 * overall @ ((shape.means - mean) ** 2).sum(axis=1)
        gain = np.sqrt(variance / (between + class_count - 1))
        offset = centre - gain * separation * mean
        squares = cdist((points - offset) / gain, separation * shape.means, "sqeuclidean")
        logs = np.outer(unknown, np.log(own + 1e-12))
        logs -= (_FREEDOM + class_count - 1) / 2 * np.log1p(squares / (_FREEDOM - 2))
        logs = np.where(allowed, logs, -np.inf)
        merit = logsumexp(logs, axis=1).sum() - points.size * np.log(gain)
        merit += (_CONCENTRATION - 1) * np.log(own + 1e-3).sum() / (class_count - 1)
        merit -= ((separation - _USUAL_SEPARATION) / _SEPARATION_DOUBT) ** 2 / 2
        merit -= 2.5 * np.log1p((first_seen - mean) ** 2 / doubt / 4).sum()
        return _Fit(merit, offset, gain, separation, softmax(logs, axis=1))

    def climbed(start: np.ndarray) -> np.ndarray:
        for _ in range(_STEPS):
            start = fit(start, _USUAL_SEPARATION).memberships[unknown].mean(axis=0)
        return start

    even = np.full(class_count, 1 / class_count)
    if shares is not None or not unknown.any():
        tried = [even if shares is None else shares]
    elif class_count == 2:
        tried = list(np.c_[1 - _SHARES, _SHARES])
    else:
        called = softmax(unaligned[unknown], axis=1).mean(axis=0)
        tried = [climbed(start) for start in [even, called, *(0.7 * np.eye(class_count) + 0.3 * even)]]
    fits = [fit(own, separation) for own in tried for separation in _SEPARATIONS]
    weights = softmax([found.merit for found in fits])
    _, offset, gain, separation, memberships = (
        np.tensordot(weights, np.array(part), 1) for part in zip(*fits, strict=True)
    )
    return Mixture(offset @ np.linalg.pinv(shape.axes), float(gain), float(separation), memberships)
