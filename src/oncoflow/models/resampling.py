"""Drawing patients, whose samples always stay together. Classes and patients are numbered from 0."""

import numpy as np


def bootstrap_counts(
    codes: np.ndarray, patients: np.ndarray, n_members: int, rng: np.random.Generator, *, share: float = 1.0
) -> np.ndarray:
    """Members x samples: how often each sample's patient was drawn, in `share` draws for each patient.

    Patients are drawn among those with the same classes, so that every member sees every class.
    """
    has_class = np.zeros((patients.max() + 1, codes.max() + 1), dtype=bool)
    has_class[patients, codes] = True
    strata = np.unique(np.packbits(has_class, axis=1), axis=0, return_inverse=True)[1]
    peers = [np.flatnonzero(strata == stratum) for stratum in range(strata.max() + 1)]
    draws = np.hstack([rng.choice(group, (n_members, int(np.ceil(share * len(group))))) for group in peers])
    draws += len(strata) * np.arange(n_members)[:, None]
    counts = np.bincount(draws.ravel(), minlength=n_members * len(strata)).reshape(n_members, -1)
    return np.take(counts, patients, axis=1)


def dealt_folds(
    codes: np.ndarray, patients: np.ndarray, n_folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Each sample's fold. Patients are dealt out one class after another, each under their rarest class."""
    rarity = np.bincount(codes).argsort(kind="stable").argsort()[codes]
    strata = np.full(patients.max() + 1, rarity.max())
    np.minimum.at(strata, patients, rarity)
    return (np.lexsort([rng.random(len(strata)), strata]).argsort() % n_folds)[patients]
