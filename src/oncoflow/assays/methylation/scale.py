"""Whether each sample's values can be betas."""

import numpy as np

# Normalisation and batch correction can leave a beta slightly outside its range.
_SLACK = 0.05


def scale_problems(betas: np.ndarray) -> np.ndarray:
    """For each row, what speaks against its being betas, or ''."""
    lowest = np.fmin.reduce(betas, axis=1, initial=1)
    highest = np.fmax.reduce(betas, axis=1, initial=0)
    faults = {
        "some values are negative, so they are not betas; they may be M-values": lowest < -_SLACK,
        "some values exceed 1, so they are not betas; they may be percentages": highest > 1 + _SLACK,
    }
    return np.select(list(faults.values()), list(faults), default="")
