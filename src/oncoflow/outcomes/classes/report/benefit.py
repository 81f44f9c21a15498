"""The net benefit that omics add to a clinical model (Vickers and Elkin 2006)."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from oncoflow.outcomes.classes.predictions import ClassPredictions
from oncoflow.outcomes.classes.report.curves import curves_by_class, net_benefit_plot
from oncoflow.panels import Panel, colour
from oncoflow.report.subject import Subject
from oncoflow.report.wording import bounded
from oncoflow.statistics.added_value import AddedValue
from oncoflow.statistics.intervals import Estimate, averaged
from oncoflow.statistics.metrics import judged_classes, mean_among

_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5)


def benefit_at(held_out: ClassPredictions, position: int, threshold: float) -> Estimate:
    """True positives per sample, less false positives weighted by the threshold's odds."""
    worth = np.where(held_out.labels == position, 1, -threshold / (1 - threshold))
    everyone, ranking = np.ones(len(worth), dtype=bool), held_out.estimate("auc")
    repeats = [
        mean_among(everyone, worth * (row >= threshold)) for row in held_out.probabilities[..., position]
    ]
    return averaged(held_out, repeats, size=ranking.size, dependence=ranking.dependence)


def benefit_sentences(subject: Subject, added: AddedValue) -> Iterator[str]:
    if subject.is_binary:
        threshold = _prevalence(added, 1)
        gain = added.tested(partial(benefit_at, position=1, threshold=threshold))
        yield (
            f"Acting on a risk above {threshold:.0%}, the cohort's prevalence, the net benefit changes by "
            f"{bounded(*gain[:3], sign='+')} true positives for each patient."
        )


def benefit_panels(subject: Subject, added: AddedValue) -> Iterator[Panel]:
    before, after, rows = added.before, added.after[added.joint], []
    for position in judged_classes(before.labels, before.n_classes):
        for threshold in sorted({_prevalence(added, position), *(_THRESHOLDS if subject.is_binary else ())}):
            measure = partial(benefit_at, position=position, threshold=threshold)
            values = (f"{measure(one).value:z.3f}" for one in (before, after))
            gain = bounded(*added.tested(measure)[:3], sign="+")
            rows.append((subject.classes[position], f"{threshold:.0%}", *values, gain))
    caption = (
        "Out-of-fold true positives per sample, less false positives weighted by the threshold's odds. It "
        "holds only at this cohort's prevalence. Choose the threshold by what a false alarm costs."
    )
    table = pd.DataFrame(rows, columns=["Class", "Threshold", "Clinical", "With omics", "Difference"])
    yield Panel("net_benefit", "Net benefit", caption, table)
    if subject.is_binary:
        curves = [
            curves_by_class(held_out)[0]._replace(label=label, colour=colour(number))
            for number, (label, held_out) in enumerate({"clinical": before, "with omics": after}.items())
        ]
        yield net_benefit_plot(curves, "Out-of-fold, with and without the omics.")


def _prevalence(added: AddedValue, position: int) -> float:
    return float(np.clip(np.mean(added.before.labels == position).round(2), 0.01, 0.99))
