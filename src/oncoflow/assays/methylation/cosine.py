"""A beta value as a direction in the plane.

Beta b is the unit vector (sqrt(b), sqrt(1 - b)), and the reference is (0, 1), unmethylated. The cosine
of the angle between them barely moves for small b, where promoter hypermethylation starts. Sine minus
cosine runs from -1 to 1 almost in proportion to the angle, on which array noise is about constant.
"""

import numpy as np


def direction(betas: np.ndarray) -> np.ndarray:
    """Sine minus cosine of the angle to the unmethylated reference."""
    betas = np.clip(betas, 0, 1)
    return np.sqrt(betas) - np.sqrt(1 - betas)


def beta_at(directions: np.ndarray) -> np.ndarray:
    """The inverse of `direction`."""
    directions = np.clip(directions, -1, 1)
    return (1 + directions * np.sqrt(2 - directions**2)) / 2
