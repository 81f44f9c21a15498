"""The verdict's sentences, the sections and the methods text of a study of classes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from oncoflow.errors import counted
from oncoflow.outcomes.classes.predictions import METRICS, ClassPredictions
from oncoflow.outcomes.classes.report import curves
from oncoflow.outcomes.classes.report import validation as elsewhere
from oncoflow.outcomes.classes.report.benefit import benefit_panels, benefit_sentences
from oncoflow.outcomes.classes.report.confusion import confusion_plots
from oncoflow.outcomes.classes.report.roc import class_curves
from oncoflow.outcomes.classes.report.theses import thesis_tables
from oncoflow.panels import MOST_CLASSES_SHOWN, Panel
from oncoflow.report.chapters import Chapters
from oncoflow.report.page import Section
from oncoflow.report.subject import Subject
from oncoflow.report.wording import bounded_column, listed
from oncoflow.scoring.validation import Validation
from oncoflow.statistics.added_value import AddedValue


class ClassChapters(Chapters):
    loss = "log loss"
    at_chance = "the classes can be told apart"

    def task(self, subject: Subject) -> str:
        if len(subject.classes) > MOST_CLASSES_SHOWN:
            return f"{len(subject.classes)} classes"
        return " against ".join(reversed(subject.classes)) if subject.is_binary else listed(subject.classes)

    def metric_name(self, subject: Subject) -> str:
        return "AUC" if subject.is_binary else "macro AUC"

    def headlines(self, subject: Subject) -> dict[str, str]:
        return {
            "Balanced accuracy": "balanced_accuracy",
            "AUC on the test split": "test_auc",
            "Balanced accuracy on the test split": "test_balanced_accuracy",
        }

    def performance(self, subject: Subject) -> Iterator[str]:
        fixed = ", at thresholds fixed on training data" if subject.is_binary else ""
        yield f"Its {_calls(subject, '')}{fixed}."

    def on_test_split(self, subject: Subject) -> Iterator[str]:
        best, held_out = subject.board.iloc[0], subject.tested[subject.winner]
        kind = self.metric_name(subject)
        area = "" if np.isnan(best["test_auc"]) else f"{kind} is {bounded_column(best, 'test_auc')}, its "
        yield (
            f"On {counted(len(held_out.samples), 'test sample')}, which took no part in training or in "
            f"the choice of model, its {area}{_calls(subject, 'test_')}."
        )
        expected, found = (
            held_out.probabilities[0].mean(axis=0),
            held_out.samples_per_class / len(held_out.samples),
        )
        position = 1 if subject.is_binary else np.abs(expected - found).argmax()
        yield (
            f"There its probabilities expect {expected[position]:.0%} of the samples to be "
            f"{subject.classes[position]}, and {found[position]:.0%} are; its Brier score is "
            f"{best['test_brier']:.3f}, against {best['brier']:.3f} in cross-validation."
        )

    def metric_note(self, subject: Subject) -> str:
        if subject.is_binary:
            return f"The positive class is {subject.classes[1]}."
        return "AUC, average precision, sensitivity and specificity are means over classes."

    def leaderboard_panels(self, subject: Subject) -> Iterator[Panel]:
        if not subject.is_binary:
            yield _class_table(subject)

    def comparison_panels(self, subject: Subject) -> Iterator[Panel]:
        return thesis_tables(subject)

    def benefit(self, subject: Subject, added: AddedValue) -> Iterator[str]:
        return benefit_sentences(subject, added)

    def benefit_panels(self, subject: Subject, added: AddedValue) -> Iterator[Panel]:
        return benefit_panels(subject, added)

    def sections(self, subject: Subject) -> Iterator[Section]:
        plots = [*curves.discrimination_plots(subject), *curves.calibration_plots(subject)]
        yield Section("curves", "Curves", [*plots, curves.decision_plot(subject)])
        yield Section("errors", "Errors", [*confusion_plots(subject)])

    def methods(self, subject: Subject) -> Iterator[str]:
        study = subject.study
        if subject.is_binary:
            yield f"The positive class was {subject.classes[1]}."
        yield "oncoflow's own models weighted the classes equally. Every model's scores were calibrated to"
        yield "the training prevalence by Platt scaling on inner-fold predictions."
        stacked = {name: views for name, views in study.views_by_feature_set().items() if len(views) > 1}
        if stacked:
            sets = listed([f"{name} ({', '.join(map(str, views))})" for name, views in stacked.items()])
            yield f"For {sets}, one model was fitted on each view, and their calibrated scores were"
            yield "stacked with non-negative weights learned on the inner folds. A sample was scored on the"
            yield "layers it had."
        if not subject.is_binary:
            yield "Each sample was called the most probable class."
            return
        wanted = [f"reach a {name} of {share:g}" for name, share in study.evaluation.threshold if share]
        rule = wanted[0] if wanted else "maximise Youden's index"
        yield f"The decision threshold was set on the inner folds to {rule};"
        threshold = subject.evaluated.pipelines[subject.winner].decision.figures()["threshold"]
        yield f"that of the final model is {threshold:.3f}."

    def curve(self, held_out: ClassPredictions) -> Panel:
        return Panel("roc", "ROC curve", "Out-of-fold.", class_curves(held_out))

    def on_validation(self, validation: Validation) -> Iterator[str]:
        return elsewhere.sentences(validation)

    def validation_sections(self, validation: Validation) -> Iterator[Section]:
        return elsewhere.sections(validation)


def _calls(subject: Subject, prefix: str) -> str:
    names = {"accuracy": "accuracy", "balanced_accuracy": "balanced accuracy"}
    if subject.is_binary:
        names = {"sensitivity": f"sensitivity for {subject.classes[1]}", "specificity": "specificity"}
    best = subject.board.iloc[0]
    return " and its ".join(
        f"{name} is {bounded_column(best, prefix + key)}"
        for key, name in names.items()
        if not np.isnan(best[prefix + key])
    )


def _class_table(subject: Subject) -> Panel:
    held_out, rows = subject.validated[subject.winner], []
    for position, name in enumerate(subject.classes):
        row = {"Class": name, "Samples": held_out.samples_per_class[position]}
        for metric in ("auc", "average_precision", "sensitivity", "specificity"):
            found = held_out.estimate(metric, of_class=position).columns(metric)
            row[METRICS[metric]] = bounded_column(found, metric)
        rows.append(row)
    caption = f"{subject.name_of(subject.winner)}, out-of-fold, each class against the rest."
    return Panel("classes", "Performance by class", caption, pd.DataFrame(rows))


CHAPTERS = ClassChapters()
