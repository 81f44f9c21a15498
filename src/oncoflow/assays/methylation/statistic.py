"""A moderated Welch statistic for the difference of two groups' means."""

import numpy as np

from oncoflow.assays.methylation.groups import TwoGroups
from oncoflow.assays.methylation.means import M_VALUES, Scale
from oncoflow.assays.moderation import VariancePrior

# In betas. It keeps a group of identical or rounded values from giving an infinite statistic.
_LEAST_SD = 5e-4
_MOST_PRIOR_DF = 100
# An outlier's squared distance from the mean is roughly this many times a wide group's variance.
_OUTLIER_VARIANCE = 3


class Difference:
    """Cases minus controls at each probe of a block, from the kept betas. NaN under two in a group.

    Attributes
    ----------
    group_betas, mean_beta
        The mean of each group and of both, taken on the scale and given as betas.
    dispersions, sizes, df
        A row for each group, or one for pairs. A dispersion is a variance over `variance_at` its mean.
    """

    def __init__(
        self, betas: np.ndarray, kept: np.ndarray, groups: TwoGroups, scale: Scale, outlier_rates: np.ndarray
    ) -> None:
        values = scale.from_betas(betas)
        if groups.covariates.size:
            values -= groups.covariate_part(values, kept)
        values *= kept
        self.counts = counts = groups.sums(kept)
        counts[counts < 2] = np.nan
        self.means = means = groups.sums(values) / counts
        self.group_betas = scale.to_betas(means)
        self.mean_beta = scale.to_betas(np.sum(counts * means, axis=0) / counts.sum(axis=0))
        self.level = M_VALUES.from_betas(self.mean_beta)
        self.scale, units = scale, scale.variance_at(means)

        for side, mean in zip(groups.split(values), means.astype(values.dtype), strict=True):
            side -= mean
        values *= kept
        self.sizes, self.df = counts / np.c_[groups.inflation], (counts - 1) * np.c_[groups.df_share]
        nearer_end = np.minimum(self.group_betas, 1 - self.group_betas)
        least_sd = scale.from_betas(nearer_end + _LEAST_SD) - scale.from_betas(nearer_end)
        own = np.maximum(groups.sums(values**2) / self.df, least_sd**2) / units
        # A tight group may by chance have none of the outliers that hide within the other's spread.
        self.dispersions = np.maximum(own, _OUTLIER_VARIANCE * np.c_[outlier_rates] * own[::-1])
        if groups.pairs is not None:
            products = np.sum(values[groups.pairs[0]] * values[groups.pairs[1]], axis=0)
            covariance = products / np.sqrt(np.prod(counts * self.df * units, axis=0))
            apart = np.sum(self.dispersions / self.sizes, axis=0)
            self.sizes, self.df = counts.min(axis=0, keepdims=True), self.df.min(axis=0, keepdims=True)
            self.dispersions = np.maximum(apart - 2 * covariance, 1e-6 * apart) * self.sizes

    def variances(self, dispersions: np.ndarray) -> np.ndarray:
        """Each row's part in the variance of the difference, given better estimates of the dispersions.

        A small group that misses the tail of skewed betas has both a stray mean and a small variance. So a
        variance is taken at the mean that the groups would share under the null, if it is larger there.
        """
        parts = dispersions / self.sizes
        shared = np.mean(self.means / parts, axis=0) / np.mean(1 / parts, axis=0)
        units = np.maximum(self.scale.variance_at(self.means), self.scale.variance_at(shared))
        return parts * (units if len(parts) == 2 else units.mean(axis=0))


class ModeratedWelch:
    """Learns what dispersion to expect of a group, from a probe's level and the other group's dispersion."""

    def __init__(self, reference: Difference, *, borrow: bool) -> None:
        tested = ~np.isnan(reference.level)
        dispersions, df = reference.dispersions[:, tested], reference.df[:, tested]
        level, self.slopes = reference.level[tested], np.zeros((len(df), 1))

        def priors() -> list[VariancePrior]:
            rows = zip(dispersions / dispersions[::-1] ** self.slopes, df, strict=True)
            return [VariancePrior.fit(*row, level).worth_at_most(_MOST_PRIOR_DF * borrow) for row in rows]

        if borrow and len(df) == 2 and len(level) > 2:
            covariances = np.cov(np.log(dispersions / [prior.expected(level) for prior in priors()]))
            self.slopes[:, 0] = np.clip(covariances[0, 1] / (covariances.diagonal()[::-1] + 1e-9), 0, 1)
        self.priors = priors()

    def z_scores(self, difference: Difference) -> np.ndarray:
        """The statistic as a normal deviate."""
        others = difference.dispersions[::-1] ** self.slopes
        rows = zip(self.priors, difference.dispersions / others, difference.df, strict=True)
        moderated = others * [prior.moderate(ratios, df, difference.level) for prior, ratios, df in rows]
        shares = difference.variances(moderated)
        errors = shares / np.sqrt(difference.df + np.c_[[prior.df for prior in self.priors]])
        # Satterthwaite's degrees of freedom, for variances whose errors are correlated through the slopes.
        uncertainty = np.sum(errors**2, axis=0) + 2 * np.sqrt(self.slopes.prod()) * errors.prod(axis=0)
        variance = shares.sum(axis=0)
        df, effect = variance**2 / uncertainty, np.subtract(*difference.means)
        return np.copysign(normal_deviates(effect**2 / variance, df), effect)


def normal_deviates(squared_t: np.ndarray, df: np.ndarray) -> np.ndarray:
    """The size of the normal deviate that is as rare as Student's t (Wallace 1959)."""
    return (8 * df + 1) / (8 * df + 3) * np.sqrt(df * np.log1p(squared_t / df))
