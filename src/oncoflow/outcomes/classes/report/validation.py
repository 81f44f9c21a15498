"""What a report says of a stored classifier on another cohort."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from oncoflow.outcomes.classes.predictions import ClassPredictions
from oncoflow.outcomes.classes.report.confusion import confusion_matrix
from oncoflow.outcomes.classes.report.curves import calibration_plot, curves_by_class, net_benefit_plot
from oncoflow.outcomes.classes.report.roc import class_curves, class_note
from oncoflow.panels import Panel
from oncoflow.report.page import Section
from oncoflow.report.wording import bounded, bounded_column
from oncoflow.scoring.validation import Validation
from oncoflow.statistics.intervals import NORMAL_QUANTILE, Interval
from oncoflow.statistics.metrics import judged_classes

_EDGE = 1e-9


def sentences(validation: Validation) -> Iterator[str]:
    metrics, classes = validation.metrics, validation.design.classes
    names = {"accuracy": "accuracy", "balanced_accuracy": "balanced accuracy"}
    lead = "Its"
    if len(classes) == 2:
        names = {"sensitivity": f"sensitivity for {classes[1]}", "specificity": "specificity"}
        lead = f"At the stored threshold of {validation.pipeline.decision.figures()['threshold']:.3f}, its"
    found = [
        f"{name} is {bounded_column(metrics, key)}"
        for key, name in names.items()
        if not np.isnan(metrics[key])
    ]
    yield f"{lead} {' and its '.join(found)}."
    if metrics["balanced_accuracy_low"] <= 1 / np.count_nonzero(validation.held_out.samples_per_class):
        yield "These calls are not demonstrably better than chance, and should not be used."
    called = _called(validation)
    if len(classes) == 2 and called.samples_per_class.all():
        probability, is_case = called.probabilities[0, :, 1], called.labels == 1
        intercept, slope = calibration_line(probability, is_case)
        yield (
            f"Its probabilities expect {probability.mean():.0%} of the samples to be {classes[1]}, and "
            f"{is_case.mean():.0%} are. The calibration intercept is {bounded(*intercept)} and the slope "
            f"{bounded(*slope)}, where 0 and 1 are ideal."
        )


def sections(validation: Validation) -> Iterator[Section]:
    held_out, called = validation.held_out, _called(validation)
    if np.count_nonzero(called.samples_per_class) > 1:
        source, curves = f"Of the samples that have a call.{class_note(called)}", curves_by_class(called)
        panels = [
            Panel("roc", "ROC curve", source, class_curves(called)),
            calibration_plot(curves, "calibration", "Calibration", source),
            net_benefit_plot(curves, source),
            _calibration_table(called),
        ]
        yield Section("curves", "Curves", panels)
    if len(called.samples):
        caption = "Of the samples that have a call. Shading is the share of each true class."
        matrix = confusion_matrix(called, list(held_out.classes))
        yield Section("errors", "Errors", [Panel("confusion", "Confusion matrix", caption, matrix)])


def calibration_line(probability: np.ndarray, is_case: np.ndarray) -> tuple[Interval, Interval]:
    """The intercept with the slope held at 1, and the slope (Cox 1958), with Wald intervals.

    Where the classes do not overlap, the slope has no finite estimate, and is NaN.
    """
    logits, ones = logit(probability.clip(_EDGE, 1 - _EDGE)), np.ones(len(is_case))
    intercept = _last_coefficient(ones[:, None], logits, is_case)
    cases, others = logits[is_case], logits[~is_case]
    if cases.min() >= others.max() or cases.max() <= others.min():
        return intercept, Interval(np.nan, np.nan, np.nan)
    return intercept, _last_coefficient(np.c_[ones, logits - logits.mean()], 0 * ones, is_case)


def _last_coefficient(terms: np.ndarray, offset: np.ndarray, is_case: np.ndarray) -> Interval:
    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = offset + terms @ weights
        return -log_expit(np.where(is_case, logits, -logits)).sum(), (expit(logits) - is_case) @ terms

    weights = minimize(loss, np.zeros(terms.shape[1]), jac=True).x
    fitted = expit(offset + terms @ weights)
    margin = NORMAL_QUANTILE * np.sqrt(np.linalg.pinv(terms.T * fitted * (1 - fitted) @ terms)[-1, -1])
    return Interval(weights[-1], weights[-1] - margin, weights[-1] + margin)


def _calibration_table(called: ClassPredictions) -> Panel:
    rows = []
    for position in judged_classes(called.labels, called.n_classes):
        line = calibration_line(called.probabilities[0, :, position], called.labels == position)
        rows.append((called.classes[position], *(bounded(*part) for part in line)))
    caption = (
        "Each class against the rest, with intervals that take the samples as independent. An intercept "
    )
    caption += (
        "below 0 means that the probabilities are too high, and a slope below 1 that they are too sure."
    )
    table = pd.DataFrame(rows, columns=["Class", "Intercept", "Slope"])
    return Panel("calibration_line", "Calibration intercept and slope", caption, table)


def _called(validation: Validation) -> ClassPredictions:
    return validation.held_out.of(validation.design.samples.difference(validation.uncalled))
