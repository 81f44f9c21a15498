"""Cases and controls as the locus test sees them: a row for each patient, cases first."""

import numpy as np

from oncoflow.assays.comparison import Comparison, unit_means

_PAIRED_SHARE = 0.5
_FEWEST_PAIRS = 3
_FILL_ROUNDS = 6


class TwoGroups:
    """One class against all other samples.

    Attributes
    ----------
    sides
        The rows of the cases, and of the controls.
    pairs
        The case rows and the control rows of patients who have both, or None if there are too few.
    inflation, df_share
        For each side, how adjusting for covariates multiplies the variance of its mean, and its degrees
        of freedom.
    """

    def __init__(self, comparison: Comparison, contrast: int) -> None:
        is_case = comparison.classes == contrast
        unit, first = comparison.units(is_case.astype(np.intp))
        self._id_rank = np.argsort(~is_case[first], kind="stable")
        self._unit, self._first = np.argsort(self._id_rank)[unit], first[self._id_rank]
        self.is_case = is_case[self._first]
        cases = int(self.is_case.sum())
        self.sides = slice(0, cases), slice(cases, len(first))
        patients = comparison.patients[self._first]
        _, case_rows, control_rows = np.intersect1d(patients[:cases], patients[cases:], return_indices=True)
        # Ignoring a few pairs errs on the cautious side, and costs less than their degrees of freedom.
        enough = max(_FEWEST_PAIRS, _PAIRED_SHARE * min(cases, len(first) - cases))
        self.pairs = (case_rows, cases + control_rows) if len(case_rows) >= enough else None
        self.covariates = comparison.adjusters(self._first, self.is_case)
        self._design = np.column_stack([self.is_case, ~self.is_case, self.covariates])
        self._solver = np.linalg.pinv(self._design)
        influence = self._solver[0] - self._solver[1]
        leverage = np.einsum("st,ts->s", self._design, self._solver)
        self.inflation = [len(influence[side]) * np.sum(influence[side] ** 2) for side in self.sides]
        self.df_share = [
            max(np.sum(1 - leverage[side]), 0.1) / (len(leverage[side]) - 1) for side in self.sides
        ]

    def arranged(self, betas: np.ndarray) -> np.ndarray:
        """Some probes' betas in this order of rows, with replicates averaged."""
        means = unit_means(betas.astype(np.float32, copy=False), self._unit, self._first)
        return np.clip(means, 0, 1, out=means)

    def split(self, betas: np.ndarray) -> list[np.ndarray]:
        return [betas[side] for side in self.sides]

    def sums(self, values: np.ndarray) -> np.ndarray:
        """A row of totals for the cases, and one for the controls."""
        return np.array([side.sum(axis=0, dtype=np.float32) for side in self.split(values)], dtype=float)

    def covariate_part(self, values: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """What the covariates explain of the kept values, in a model that has the two groups too."""
        means = self.sums(values * kept) / np.maximum(self.sums(kept), 1)
        rows, probes = np.nonzero(~kept)
        filled = values.astype(float)
        filled[rows, probes] = means[np.where(self.is_case[rows], 0, 1), probes]
        # Refilling the gaps with the fit converges on least squares without them.
        for _ in range(_FILL_ROUNDS if len(rows) else 0):
            coefficients = self._solver @ filled
            filled[rows, probes] = np.einsum("gt,tg->g", self._design[rows], coefficients[:, probes])
        return self.covariates @ (self._solver[2:] @ filled)

    def shuffle(self, rng: np.random.Generator) -> np.ndarray:
        """A random order of the rows that does not leave the two groups as they are."""
        rows = np.argsort(self._id_rank)
        while True:
            # Drawn in the order of the sample ids, so that swapping the groups' names changes nothing.
            order = rng.permutation(rows)[self._id_rank]
            if 0 < np.mean(self.is_case[order] == self.is_case) < 1:
                return order
