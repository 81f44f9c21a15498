"""Single, bagged and swarm-selected models on seven real cohorts, with their spread over splits."""

import numpy as np
from sklearn.ensemble import BaggingClassifier

from benchmarks.holdout import Scorer, catalogued, print_aucs, scored, split_aucs, tuned_pls
from benchmarks.metabolomics import COHORTS, Split
from oncoflow.models.catalogue import model_named


def _random_subset(name: str) -> Scorer:
    """A pool as small as the selection, which is what keeping members at random amounts to."""

    def score(split: Split, seed: int) -> np.ndarray:
        selecting = model_named(f"pso{name}").build(seed)
        size = int(selecting.keep * selecting.n_estimators)
        return catalogued(name, n_estimators=size)(split, seed)

    return score


def main() -> None:
    scorers = {
        "ct": catalogued("ct"),
        "scikit-learn bagged trees": scored(
            lambda seed: BaggingClassifier(n_estimators=200, random_state=seed)
        ),
        "bag_ct": catalogued("bag_ct"),
        "psobag_ct": catalogued("psobag_ct"),
        "bag_ct, as few members": _random_subset("bag_ct"),
        "bag_ct, all members deep": catalogued("bag_ct", max_depth=100),
        "tuned PLS-DA": tuned_pls,
        "bag_plsda": catalogued("bag_plsda"),
        "psobag_plsda": catalogued("psobag_plsda"),
        "bag_plsda, as few members": _random_subset("bag_plsda"),
        "bag_plsda, all features": catalogued("bag_plsda", max_features=1.0),
    }
    comparisons = [
        ("psobag_ct", "scikit-learn bagged trees"),
        ("psobag_ct", "bag_ct"),
        ("psobag_ct", "bag_ct, all members deep"),
        ("psobag_plsda", "tuned PLS-DA"),
        ("psobag_plsda", "bag_plsda"),
        ("psobag_plsda", "bag_plsda, all features"),
    ]
    print_aucs(split_aucs(scorers, COHORTS), comparisons)


if __name__ == "__main__":
    main()
