"""The result in words, and the few figures that go above them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oncoflow.audit.findings import Finding
from oncoflow.errors import counted
from oncoflow.evaluation.permutation import p_value
from oncoflow.evaluation.scored import shared_samples, unevaluable_classes
from oncoflow.models.catalogue import BASELINE
from oncoflow.report.subject import Subject
from oncoflow.report.wording import LEVEL, bounded, bounded_column, listed, p_clause

_MOST_NAMED = 4


class Headline(NamedTuple):
    label: str
    value: str
    detail: str
    alarming: bool = False


def headline_figures(subject: Subject, findings: list[Finding]) -> list[Headline]:
    summary, best = subject.summary, subject.board.iloc[0]
    figures = [
        (
            "AUC, corrected for selection",
            summary.corrected_auc,
            summary.corrected_auc_low,
            summary.corrected_auc_high,
        )
    ]
    shown = {"Balanced accuracy": "balanced_accuracy", "AUC on the test split": "test_auc"}
    for label, name in (shown | {"Balanced accuracy on the test split": "test_balanced_accuracy"}).items():
        if not np.isnan(best.get(name, np.nan)):
            figures.append((label, best[name], best[f"{name}_low"], best[f"{name}_high"]))
    warnings = sum(finding.level == "warning" for finding in findings)
    return [
        Headline("Best model", subject.winner[0], f"feature set: {subject.winner[1]}"),
        *(
            Headline(label, f"{value:.3f}", f"95% CI {low:.3f} to {high:.3f}")
            for label, value, low, high in figures
        ),
        Headline(
            "Audit", counted(warnings, "warning"), counted(len(findings) - warnings, "note"), warnings > 0
        ),
    ]


def verdict(subject: Subject, findings: list[Finding]) -> list[str]:
    sentences = [*_performance(subject), *_against_baseline(subject), *_between_feature_sets(subject)]
    if subject.results.permuted_aucs:
        permuted = subject.results.permuted_aucs
        chance = p_value(subject.board["auc"].iloc[0], permuted)
        floor = ", the least that this many refits can give" if chance == p_value(np.inf, permuted) else ""
        sentences.append(
            f"Refitted {counted(len(permuted), 'time')} on shuffled labels, the whole pipeline's best AUC "
            f"averaged {np.mean(permuted):.3f} (permutation {p_clause(chance)}{floor})."
        )
    checks = sorted({finding.check for finding in findings if finding.level == "warning"})
    if checks:
        sentences.append(f"The audit has warnings ({listed(checks)}), so these figures may mislead.")
    return sentences


def _performance(subject: Subject) -> Iterator[str]:
    summary, best = subject.summary, subject.board.iloc[0]
    kind = "AUC" if subject.is_binary else "macro AUC"
    sentence = f"The best model is {subject.name_of(subject.winner)}, with a cross-validated {kind} of "
    sentence += f"{bounded_column(best, 'auc')}."
    if len(subject.board) > 1:
        corrected = bounded(summary.corrected_auc, summary.corrected_auc_low, summary.corrected_auc_high)
        sentence += (
            f" Corrected for its being the best of {len(subject.board)}, the figure to quote is {corrected}."
        )
    yield sentence
    yield from _samples_ranked_on(subject)
    if summary.corrected_auc_low <= 0.5:
        yield "The interval reaches 0.5: this study does not show that the classes can be told apart."
    if unlearned := unevaluable_classes(subject.results.predictions, subject.cohort.design.patients):
        yield (
            f"{listed(unlearned)} cannot be evaluated with whole batches held out, since too few patients "
            "are then left to learn from, and is left out of these figures."
        )
    yield f"Its {_calls(subject, '')}{', at thresholds fixed on training data' if subject.is_binary else ''}."
    yield from on_test_split(subject)


def on_test_split(subject: Subject) -> Iterator[str]:
    """The winner's discrimination, calls and calibration on the test split, if there is one."""
    if subject.winner not in subject.tested:
        return
    best, scored = subject.board.iloc[0], subject.tested[subject.winner]
    kind = "AUC" if subject.is_binary else "macro AUC"
    area = "" if np.isnan(best["test_auc"]) else f"{kind} is {bounded_column(best, 'test_auc')}, its "
    yield (
        f"On {counted(len(scored.samples), 'test sample')}, which took no part in training or in the choice "
        f"of model, its {area}{_calls(subject, 'test_')}."
    )
    expected, found = scored.probabilities[0].mean(axis=0), scored.samples_per_class / len(scored.samples)
    position = 1 if subject.is_binary else np.abs(expected - found).argmax()
    yield (
        f"There its probabilities expect {expected[position]:.0%} of the samples to be "
        f"{subject.classes[position]}, and {found[position]:.0%} are; its Brier score is "
        f"{best['test_brier']:.3f}, against {best['brier']:.3f} in cross-validation."
    )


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


def _samples_ranked_on(subject: Subject) -> Iterator[str]:
    best = subject.board.iloc[0]
    if shared_samples(subject.validated.values()) is None:
        yield "The feature sets share too few samples to be ranked fairly; each was judged on its own."
    elif best["samples"] < best["own_samples"]:
        sizes = zip(subject.classes, subject.validated[subject.winner].samples_per_class, strict=True)
        yield (
            f"These figures rest on the samples that every feature set scored "
            f"({', '.join(f'{name}: {count}' for name, count in sizes)}). On all {best['own_samples']:.0f} "
            f"of its own, the best model's AUC is {bounded_column(best, 'own_auc')}."
        )


def _against_baseline(subject: Subject) -> Iterator[str]:
    tests = subject.comparisons("baseline")
    better = tests[(tests["difference"] > 0) & (tests["p_adjusted"] <= LEVEL)]
    if tests.empty:
        yield "Only the logistic baseline was trained."
    elif len(better):
        gains = [
            f"{subject.name_of((row.model, row.feature_set))} "
            f"(AUC {row.difference:+.3f}, adjusted {p_clause(row.p_adjusted)})"
            for row in better.itertuples()
        ]
        yield f"On the same features, the logistic baseline is beaten by {_first_few(gains)}."
    elif subject.winner[0] == BASELINE:
        yield "No model beats the logistic baseline, which itself ranks first."
    elif abs(tests["difference"].iloc[0]) < 1e-12:
        yield "No model beats the logistic baseline, whose AUC equals the winner's."
    else:
        lead = tests.iloc[0]
        yield (
            "No model beats the logistic baseline by more than chance would explain. The winner leads it by "
            f"{bounded(lead.difference, lead.low, lead.high)} in AUC, adjusted {p_clause(lead.p_adjusted)}."
        )


def _between_feature_sets(subject: Subject) -> Iterator[str]:
    model, feature_set = subject.winner
    tests = subject.comparisons("feature_sets")
    tests = tests[(tests["model"] == model) & (tests["feature_set"] == feature_set)]
    ahead = (tests["difference"] > 0) & (tests["p_adjusted"] <= LEVEL)
    untested = tests["p_value"].isna()
    clauses = [
        f"{phrase} {_first_few(list(tests['other_feature_set'][rows]))}"
        for phrase, rows in (
            ("is significantly better than", ahead),
            ("is not significantly better than", ~ahead & ~untested),
            ("cannot be compared with", untested),
        )
        if rows.any()
    ]
    if clauses:
        yield f"With {model}, the feature set {feature_set} {', and '.join(clauses)}."


def _first_few(names: list[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return listed(names if rest <= 0 else [*names[:_MOST_NAMED], f"{rest} more"])
