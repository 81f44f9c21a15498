"""Sharp peaks told from the broad background of lipids and proteins beneath them."""

import numpy as np
from scipy.ndimage import grey_opening

from oncoflow.assays.nmr.axis import Axis

# Half the width, in ppm, of the widest multiplet that counts as a peak.
BROAD = 0.03


def shows_peaks(buckets: Axis) -> bool:
    return len(buckets.low) > 1 and buckets.is_even and buckets.step < 0.025


def peaks(levels: np.ndarray, buckets: Axis) -> np.ndarray:
    """Each row above its morphological opening. Buckets too wide to show peaks are left as they are."""
    if not shows_peaks(buckets):
        return levels
    window = 2 * int(np.ceil(BROAD / buckets.step - 1e-6)) + 1
    return levels - grey_opening(np.where(np.isnan(levels), np.inf, levels), size=(1, window))
