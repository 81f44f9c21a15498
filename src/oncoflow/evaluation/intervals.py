"""Each metric as an estimate with a patient-level variance, and its 95% interval."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from oncoflow.evaluation import metrics
from oncoflow.evaluation.metrics import Measure, judged_classes
from oncoflow.evaluation.scored import Scored

METRICS = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "average_precision": "Average precision",
    "mcc": "MCC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "brier": "Brier score",
}
NORMAL_QUANTILE = float(special.ndtri(0.975))


@dataclass(frozen=True)
class Estimate:
    """A metric's value, and each patient's influence on it.

    `size` is the number of independent trials that the metric is worth when the data cannot tell, as with a
    perfect score. `freedom` is the degrees of freedom of its variance, `dependence` the factor by which
    cross-validation raises that variance, and `lowest` the metric's least possible value. Where folds kept
    batches whole, `batches` is each patient's, and `batch_count` their effective number.
    """

    value: float
    influence: np.ndarray
    size: float
    freedom: float
    dependence: float
    lowest: float = 0.0
    batches: np.ndarray | None = None
    batch_count: float = np.inf

    @property
    def variance(self) -> float:
        """The variance were the patients independent: DeLong's, for an AUC with one sample a patient."""
        return float((self.influence**2).sum())

    @property
    def inflation(self) -> float:
        """How many times `variance` an interval with normal quantiles must assume."""
        if self.batches is None or not self.variance > 0:
            return self.dependence
        between, freedom = self.between_batches(self.influence)
        between *= (special.stdtrit(freedom, 0.975) / NORMAL_QUANTILE) ** 2
        return max(self.dependence, between / self.variance)

    def between_batches(self, influence: np.ndarray) -> tuple[float, float]:
        """The variance were the batches the independent units, and its degrees of freedom.

        It is doubled, as in `dependence`: two batches in different folds each train the other's model.
        """
        if self.batches is None:
            return 0.0, np.inf
        freedom = max(self.batch_count - 1, 1)
        squares = (np.bincount(self.batches, weights=influence) ** 2).sum()
        return 2 * squares * (freedom + 1) / freedom, freedom

    def interval(self, *, around: float | None = None) -> tuple[float, float]:
        """Wilson's interval, at the number of trials that would give this estimate its variance.

        `around` moves it to a corrected value, which is no surer than this one.
        """
        width = 1 - self.lowest
        values = np.array([self.value, self.value if around is None else around])
        share, centre = ((values - self.lowest) / width).clip(0, 1)
        # A quarter of a made-up error keeps the interval open at a perfect score, where no variance is seen.
        made_up = 0.25 / self.size
        variance = self.inflation * self.variance / width**2 + self.dependence * made_up / self.size
        low, high = wilson(centre, (share * (1 - share) + made_up) / variance)
        return float(self.lowest + width * low), float(self.lowest + width * high)


def wilson(share: np.ndarray, trials: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """The 95% score interval of a proportion."""
    pull = NORMAL_QUANTILE**2 / trials
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return np.clip(centre - reach, 0, share), np.clip(centre + reach, share, 1)


def dependence(scored: Scored) -> float:
    """How many times larger a variance is in cross-validation than it would be on a test split.

    Two samples in different folds each train the model that scores the other. Where the model is mostly
    noise, that counts every chance likeness twice and doubles the variance; where the signal is plain, folds
    learn the same model and the factor tends to 1. The curve between the two was fitted to simulations.
    """
    if not scored.cross_validated:
        return 1.0
    counts = scored.patients_per_class
    sizes = _auc_size(counts, counts.sum() - counts)[judged_classes(scored.labels, scored.n_classes)]
    if not len(sizes):
        return 2.0
    size = len(sizes) ** 2 / (1 / sizes).sum()
    # The two-sample z statistic of normal scores with this AUC.
    z = special.ndtri(max(min(scored.auc, 1 - 0.25 / size), 0.5)) * np.sqrt(2 * size / 3)
    return float(1 + 1 / (1 + (z / 11) ** 4))


def estimate(scored: Scored, metric: str, *, of_class: int | None = None) -> Estimate:
    """One of `METRICS`, averaged over repeats. Its value is NaN where a class that it needs is absent.

    A one-against-rest metric is that of `of_class`, else of the positive class, else the mean over classes.
    """
    labels, counts = scored.labels, scored.patients_per_class
    present = np.flatnonzero(counts).tolist()
    if metric in ("accuracy", "brier", "mcc"):
        parts = [_overall(scored, metric)] if len(present) > (metric == "mcc") else []
    else:
        if metric == "balanced_accuracy":
            metric, positions = "sensitivity", present if len(present) > 1 else []
        elif of_class is not None or scored.n_classes == 2:
            positions = [1 if of_class is None else of_class]
        else:
            positions = present
        parts = [part for position in positions if (part := _against_rest(scored, metric, position))]
    if not parts:
        return Estimate(np.nan, np.full(scored.n_patients, np.nan), np.nan, np.nan, np.nan)
    measures = [measure for repeats, _ in parts for measure in repeats]
    influence = np.mean([measure.influence for measure in measures], axis=0)
    batch_count = _batch_count(scored, influence)
    # The study fixes the class sizes, so only the variation within each class counts.
    influence -= np.bincount(labels, weights=influence)[labels] / scored.samples_per_class[labels]
    influence *= np.sqrt(counts / np.maximum(counts - 1, 1))[labels]
    shares = 1 / counts[present]
    return Estimate(
        value=float(np.mean([measure.value for measure in measures])),
        influence=np.bincount(scored.patients, weights=influence, minlength=scored.n_patients),
        size=len(parts) ** 2 / sum(1 / size for _, size in parts),
        freedom=shares.sum() ** 2 / (shares**2 / np.maximum(counts[present] - 1, 1)).sum(),
        dependence=dependence(scored),
        lowest=-1.0 if metric == "mcc" else 0.0,
        batches=scored.batches,
        batch_count=batch_count,
    )


def with_interval(name: str, found: Estimate) -> dict[str, float]:
    """The columns NAME, NAME_low and NAME_high."""
    low, high = found.interval()
    return {name: found.value, f"{name}_low": low, f"{name}_high": high}


def _batch_count(scored: Scored, influence: np.ndarray) -> float:
    """Kish's effective number of batches. A sample in a fold of one class has no part in an AUC."""
    if scored.batches is None:
        return np.inf
    counts = np.abs(influence) > 1e-15
    sizes = np.bincount(scored.batches[scored.patients[counts if counts.any() else slice(None)]])
    return sizes.sum() ** 2 / (sizes**2).sum()


def _overall(scored: Scored, metric: str) -> tuple[Sequence[Measure], float]:
    labels, patients = scored.labels, len(np.unique(scored.patients))
    if metric == "brier":
        return [metrics.brier(labels, repeat) for repeat in scored.probabilities], patients
    if metric == "accuracy":
        return [metrics.accuracy(labels, repeat) for repeat in scored.called], patients
    counts = scored.patients_per_class[scored.patients_per_class > 0]
    return [metrics.mcc(labels, repeat) for repeat in scored.called], len(counts) ** 2 / (1 / counts).sum()


def _against_rest(scored: Scored, metric: str, position: int) -> tuple[Sequence[Measure], float] | None:
    is_case, cases = scored.labels == position, scored.patients_per_class[position]
    others = scored.patients_per_class.sum() - cases
    if metric in ("sensitivity", "specificity"):
        members, size = (is_case, cases) if metric == "sensitivity" else (~is_case, others)
        right = (scored.called == position) == is_case
        return ([metrics.mean_among(members, repeat) for repeat in right], size) if size else None
    if not cases or not others:
        return None
    ranking: Callable[[np.ndarray, np.ndarray], Measure] = metrics.average_precision
    size = cases
    if metric == "auc":
        ranking, size = metrics.class_auc, _auc_size(cases, others)
    repeats = [
        metrics.within_strata(ranking, is_case, probabilities[:, position], strata)
        for probabilities, strata in scored.repeats
    ]
    return None if np.isnan([repeat.value for repeat in repeats]).any() else (repeats, size)


def _auc_size(cases: np.ndarray, others: np.ndarray) -> np.ndarray:
    """At chance, an AUC has the variance of a proportion from this many trials."""
    return 3 * cases * others / (cases + others)
