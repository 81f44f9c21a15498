"""The report of a stored model on another cohort."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from oncoflow.errors import counted
from oncoflow.panels import Panel
from oncoflow.report.drawing import drawing
from oncoflow.report.page import Section, render
from oncoflow.report.verdict import Headline
from oncoflow.report.wording import bounded_column
from oncoflow.scoring.validation import Validation


def validation_verdict(validation: Validation, expected: Mapping[str, float]) -> list[str]:
    """`expected` are the model's cross-validated metrics."""
    outcome, metrics = validation.design.outcome, validation.metrics
    sentences = [*_against_training(validation, expected), *outcome.chapters.on_validation(validation)]
    if uncalled := len(validation.uncalled):
        fate = outcome.chapters.without_a_call
        sentences.append(f"The model made no call for {counted(uncalled, 'sample')}. Each {fate}.")
    sentences += validation.batch.notices
    fell = any(_fell(metrics, expected, name) for name in outcome.judged_on_test(validation.design))
    if validation.pipeline.site:
        sentences.append("The model was adapted to this site. No sample whose label it used is judged here.")
    elif (uncalled or fell) and not validation.batch.notices:
        sentences.append("If these samples are from another laboratory, `oncoflow adapt` may mend the calls.")
    return sentences


def validation_page(
    validation: Validation, expected: Mapping[str, float], *, title: str, outline: str, notices: Sequence[str]
) -> tuple[str, dict[str, str]]:
    """The page, and each figure's SVG by file stem."""
    outcome, metrics = validation.design.outcome, validation.metrics
    headlines = [
        Headline(
            outcome.metrics[name],
            f"{metrics[name]:.3f}",
            f"95% CI {metrics[f'{name}_low']:.3f} to {metrics[f'{name}_high']:.3f}",
            _fell(metrics, expected, name),
        )
        for name in outcome.judged_on_test(validation.design)
        if not np.isnan(metrics[name])
    ]
    rows = [
        (words, bounded_column(metrics, name), f"{expected[name]:.3f}" if name in expected else "")
        for name, words in outcome.metrics.items()
    ]
    table = pd.DataFrame(rows, columns=["Metric", "This cohort", "Cross-validation"])
    caption = f"With 95% intervals over patients. A sample without a call {outcome.chapters.without_a_call}."
    with drawing():
        sections = [
            Section("metrics", "Metrics", [Panel("metrics", "Here and in the study", caption, table)]),
            *outcome.chapters.validation_sections(validation),
            Section("shift", "Shift", [*_shift_tables(validation)]),
            Section("notes", "Notes", paragraphs=notices),
        ]
        verdict = validation_verdict(validation, expected)
        return render(sections, study=title, outline=outline, headlines=headlines, verdict=verdict)


def _fell(metrics: Mapping[str, float], expected: Mapping[str, float], name: str) -> bool:
    return bool(metrics[f"{name}_high"] < expected.get(name, np.nan))


def _against_training(validation: Validation, expected: Mapping[str, float]) -> Iterator[str]:
    design, metrics = validation.design, validation.metrics
    metric, name = design.outcome.metric, design.outcome.in_words(design.outcome.metric)
    cohort = f"{counted(len(design.samples), 'sample')} of {counted(design.patients.nunique(), 'patient')}"
    if np.isnan(metrics[metric]):
        yield f"These {cohort} are all of one kind, so they give no {name}."
        return
    home = f", against {expected[metric]:.3f} in cross-validation" if metric in expected else ""
    yield f"On {cohort}, the {name} is {bounded_column(metrics, metric)}{home}."
    if not metrics[f"{metric}_low"] > 0.5:
        yield f"The interval reaches 0.5: this cohort does not show that {design.outcome.chapters.at_chance}."
    elif _fell(metrics, expected, metric):
        yield "The model ranks these patients better than chance, but worse than the study's."
    else:
        yield "The model ranks these patients better than chance, and not clearly worse than the study's."


def _shift_tables(validation: Validation) -> Iterator[Panel]:
    batch = validation.batch
    shifts = pd.DataFrame(batch.drift.items(), columns=["View", "Shift"])
    caption = "The typical distance of a feature's mean from training's, in standard deviations."
    yield Panel("shift", "Shift from the training cohort", caption, shifts)
    kinds = batch.scores["status"].str.replace(r"lies \d+ SD out", "lies far out", regex=True)
    statuses = kinds.value_counts().rename_axis("Status").reset_index(name="Samples")
    yield Panel("statuses", "Statuses", "predictions.csv has each sample's own.", statuses)
    if validation.left_out:
        left_out = pd.DataFrame(validation.left_out.items(), columns=["Sample", "Reason"])
        yield Panel("left_out", "Samples left out", "The model has learned from these patients.", left_out)
