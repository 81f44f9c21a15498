"""What ordinary samples look like to a view, measured on samples that its features were not fitted on."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from oncoflow.cohort import Design
from oncoflow.scoring.profile import Profile
from oncoflow.statistics.folds import Fold


def profile_of(features_after: Callable[[pd.Index], pd.DataFrame], design: Design, final: Fold) -> Profile:
    """`features_after` gives every sample's features, as a fit on some training samples sees them."""

    def fitted(train: pd.Index, held_out: np.ndarray | None = None) -> Profile:
        features = features_after(train)
        seen = features[features.index.isin(train)]
        if not seen.size:
            return Profile()
        return Profile().fit(seen, design.labels.loc[seen.index], held_out=held_out)

    distances = [np.empty(0)]
    for train, test in final.inner_splits():
        features = features_after(train)
        if features.shape[1]:
            distances.append(fitted(train).distances(features[features.index.isin(test)]))
    return fitted(final.train, np.concatenate(distances))
