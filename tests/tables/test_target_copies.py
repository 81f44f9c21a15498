import numpy as np
import pandas as pd

from oncoflow.cohort import Layer
from oncoflow.ingest.target_copies import without_target_copies


def test_monotone_copies_of_a_target_are_left_out_and_close_markers_kept():
    rng = np.random.default_rng(0)
    days, event = rng.exponential(900, 60), np.arange(60) % 3 == 0
    features = {
        "months": np.where(np.arange(60) % 7, days / 30.4, np.nan),
        "hazard": 1 / days,
        "alive": 1.0 - event,
        "marker": days + rng.normal(0, 20, 60),
        "seldom measured": np.where(np.arange(60) < 7, days, np.nan),
        "constant": np.ones(60),
    }
    targets = pd.DataFrame({"time": days, "event": event})
    kept = without_target_copies("panel", Layer(pd.DataFrame(features)), targets)
    assert list(kept.values) == ["marker", "seldom measured", "constant"]
