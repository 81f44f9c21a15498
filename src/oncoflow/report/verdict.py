"""The result in words, and the few figures that go above them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oncoflow.errors import counted
from oncoflow.report.added_value import added_value_sentences
from oncoflow.report.cohorts import cohort_sentences
from oncoflow.report.panel import panel_verdict
from oncoflow.report.subject import Subject
from oncoflow.report.wording import LEVEL, bounded, bounded_column, listed, p_clause
from oncoflow.statistics.held_out import shared_samples, unevaluable_classes
from oncoflow.statistics.permutation import p_value

_MOST_NAMED = 4


class Headline(NamedTuple):
    label: str
    value: str
    detail: str
    alarming: bool = False


def headline_figures(subject: Subject) -> list[Headline]:
    best, findings = subject.board.iloc[0], subject.evaluated.findings
    basis = " of the panel" if subject.study.panel else ", corrected for selection"
    figures = [(subject.metric_name + basis, *subject.evaluated.leaderboard.corrected)]
    for label, name in subject.outcome.chapters.headlines(subject).items():
        if not np.isnan(best.get(name, np.nan)):
            figures.append((label, best[name], best[f"{name}_low"], best[f"{name}_high"]))
    warnings = sum(finding.level == "warning" for finding in findings)
    return [
        Headline(
            "Model" if subject.study.panel else "Best model",
            subject.winner[0],
            f"feature set: {subject.winner[1]}",
        ),
        *(
            Headline(label, f"{value:.3f}", f"95% CI {low:.3f} to {high:.3f}")
            for label, value, low, high in figures
        ),
        Headline(
            "Audit", counted(warnings, "warning"), counted(len(findings) - warnings, "note"), warnings > 0
        ),
    ]


def verdict(subject: Subject) -> list[str]:
    sentences = [*_performance(subject)]
    if not subject.study.panel:
        sentences += [*_against_baseline(subject), *_between_feature_sets(subject)]
    sentences += added_value_sentences(subject)
    if subject.training.permuted_scores:
        permuted = subject.training.permuted_scores
        chance = p_value(subject.board[subject.metric].iloc[0], permuted)
        floor = ", the least that this many refits can give" if chance == p_value(np.inf, permuted) else ""
        sentences.append(
            f"Refitted {counted(len(permuted), 'time')} on shuffled labels, the whole pipeline's best "
            f"{subject.metric_name} averaged {np.mean(permuted):.3f} (permutation {p_clause(chance)}{floor})."
        )
    checks = sorted({finding.check for finding in subject.evaluated.findings if finding.level == "warning"})
    if checks:
        sentences.append(f"The audit has warnings ({listed(checks)}), so these figures may mislead.")
    return sentences


def _best_model(subject: Subject) -> Iterator[str]:
    chapters, corrected = subject.outcome.chapters, subject.evaluated.leaderboard.corrected
    sentence = f"The best model is {subject.name_of(subject.winner)}, with a cross-validated "
    sentence += f"{chapters.metric_name(subject)} of {bounded_column(subject.board.iloc[0], subject.metric)}."
    if len(subject.board) > 1:
        sentence += f" Corrected for its being the best of {len(subject.board)}, the figure to quote is "
        sentence += f"{bounded(*corrected)}."
    yield sentence


def _performance(subject: Subject) -> Iterator[str]:
    chapters, corrected = subject.outcome.chapters, subject.evaluated.leaderboard.corrected
    yield from panel_verdict(subject) if subject.study.panel else _best_model(subject)
    if subject.preselected:
        yield "Its features seem to have been picked on these very samples, so no figure here can be quoted."
    yield from _samples_ranked_on(subject)
    if corrected.low <= 0.5:
        yield f"The interval reaches 0.5: this study does not show that {chapters.at_chance}."
    if unlearned := unevaluable_classes(subject.training.predictions, subject.cohort.design):
        yield (
            f"{listed(unlearned)} cannot be evaluated with whole batches held out, since too few patients "
            "are then left to learn from, and is left out of these figures."
        )
    yield from chapters.performance(subject)
    yield from on_test_split(subject)


def on_test_split(subject: Subject) -> list[str]:
    """On all samples that no fold learned from: the test split and other cohorts."""
    tested = subject.outcome.chapters.on_test_split(subject) if subject.winner in subject.tested else []
    return [*tested, *cohort_sentences(subject)]


def _samples_ranked_on(subject: Subject) -> Iterator[str]:
    best = subject.board.iloc[0]
    if shared_samples(subject.validated.values()) is None:
        yield "The feature sets share too few samples to be ranked fairly; each was judged on its own."
    elif best["samples"] < best["own_samples"]:
        sizes = zip(subject.classes, subject.validated[subject.winner].samples_per_class, strict=True)
        yield (
            f"These figures rest on the samples that every feature set scored "
            f"({', '.join(f'{name}: {count}' for name, count in sizes)}). On all {best['own_samples']:.0f} "
            f"of its own, the best model's {subject.metric_name} is "
            f"{bounded_column(best, f'own_{subject.metric}')}."
        )


def _against_baseline(subject: Subject) -> Iterator[str]:
    tests, name = subject.comparisons("baseline"), subject.metric_name
    baseline = f"the {subject.outcome.baseline} baseline"
    better = tests[(tests["difference"] > 0) & (tests["p_adjusted"] <= LEVEL)]
    if tests.empty:
        yield f"Only {baseline} was trained."
    elif len(better):
        gains = [
            f"{subject.name_of((row.model, row.feature_set))} "
            f"({name} {row.difference:+.3f}, adjusted {p_clause(row.p_adjusted)})"
            for row in better.itertuples()
        ]
        yield f"On the same features, {baseline} is beaten by {_first_few(gains)}."
    elif subject.winner[0] == subject.outcome.baseline:
        yield f"No model beats {baseline}, which itself ranks first."
    elif abs(tests["difference"].iloc[0]) < 1e-12:
        yield f"No model beats {baseline}, whose {name} equals the winner's."
    else:
        lead = tests.iloc[0]
        yield (
            f"No model beats {baseline} by more than chance would explain. The winner leads it by "
            f"{bounded(lead.difference, lead.low, lead.high)} in {name}, "
            f"adjusted {p_clause(lead.p_adjusted)}."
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
