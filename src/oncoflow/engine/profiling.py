"""What ordinary samples look like to a view, measured on samples that its features were not fitted on."""

from collections.abc import Callable, Sequence

import pandas as pd

from oncoflow.cohort import Design
from oncoflow.scoring.profile import Measures, Profile
from oncoflow.statistics.folds import Fold


def profile_of(features_after: Callable[[pd.Index], pd.DataFrame], design: Design, final: Fold) -> Profile:
    """`features_after` gives every sample's features, as a fit on some training samples sees them."""

    def fitted(features: pd.DataFrame, train: pd.Index, held_out: Sequence[Measures] = ()) -> Profile:
        seen = features[features.index.isin(train)]
        if not seen.size:
            return Profile()
        return Profile().fit(seen, design.labels.loc[seen.index], held_out=held_out)

    measures = []
    for train, test in final.inner_splits():
        features = features_after(train)
        unseen = features[features.index.isin(test)]
        if unseen.size and features.index.isin(train).any():
            measures.append(fitted(features, train).measures(unseen))
    return fitted(features_after(final.train), final.train, measures)
