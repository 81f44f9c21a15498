"""What could make a study's figures mislead, in words."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from oncoflow.audit.confounders import predictive_power
from oncoflow.audit.duplicates import near_duplicates
from oncoflow.audit.findings import Finding
from oncoflow.audit.giveaways import giveaways
from oncoflow.cohort import Cohort
from oncoflow.config.evaluation import Evaluation
from oncoflow.errors import InputError, counted, some
from oncoflow.statistics.folds import make_folds, unlearned_classes

# The AUC from which a variable that tracks the label is a threat. Age or sex may rightly predict a little.
_WARNING_AUC = {"batch": 0.70, "technical": 0.70, "covariate": 0.75}
_SUBJECTS = {"covariate": "The covariate {!r}", "technical": "The technical variable {!r}"}
_ADVICE = {
    "covariate": "A model may learn this instead of the disease. Check the performance within its levels, "
    "or keep comparable samples (samples.where).",
    "missing layers": "The classifier is never told which layers a sample has, but classes that were not "
    "measured alike may differ in other ways too.",
}
# Beyond this many, the least p value that the random tables can give would no longer pass.
_MOST_TESTS = 30


def audit_cohort(cohort: Cohort, *, seed: int, evaluation: Evaluation | None = None) -> list[Finding]:
    """All that can be found before training, warnings first."""
    findings = [
        *_confounders(cohort, evaluation or Evaluation(), seed),
        *giveaways(cohort, seed=seed),
        *_duplicates(cohort),
        *_left_out(cohort),
        *(Finding("reading", "note", notice) for notice in cohort.notices),
    ]
    return sorted(findings, key=lambda finding: finding.level != "warning")


def _confounders(cohort: Cohort, evaluation: Evaluation, seed: int) -> Iterator[Finding]:
    table = predictive_power(cohort, seed=seed)
    for row in table.itertuples():
        subject = _SUBJECTS.get(row.kind, "The {}").format(row.variable)
        power = f"a cross-validated AUC of {row.auc:.2f}"
        if len(cohort.design.classes) > 2:
            power += f", and {row.strongest_auc:.2f} for {row.strongest_class!r} against the rest"
        # Nobody chose the technical variables, so they share one chance of a false alarm.
        tests = min(cohort.technical.shape[1], _MOST_TESTS) if row.kind == "technical" else 1
        if row.kind == "covariates":
            if (table["p_value"][table["kind"] == "covariate"] < 0.01).any():
                yield Finding("covariate", "note", f"The covariates together predict the label with {power}.")
        elif row.p_value * tests < 0.01:
            message = f"{subject} alone predicts the label with {power}: {row.example}."
            # A small cohort cannot reach the stricter p value however complete its confounding.
            sure = row.p_value < 0.001 or row.strongest_auc >= 0.95
            # Joined cohorts are harmonised, and held out whole.
            is_handled = row.kind == "batch" and cohort.design.cohorts is not None
            if sure and not is_handled and row.strongest_auc >= _WARNING_AUC.get(row.kind, np.inf):
                advice = _ADVICE.get(row.kind) or _batch_advice(
                    cohort, row.kind, row.variable, evaluation, seed
                )
                yield Finding(
                    row.kind, "warning", f"{message} {advice}", "" if row.kind == "batch" else row.variable
                )
            elif row.kind == "missing layers":
                yield Finding(row.kind, "note", f"{message} {_ADVICE[row.kind]}")
            elif row.strongest_auc > 0.55:
                yield Finding(row.kind, "note", message)


def _batch_advice(cohort: Cohort, kind: str, variable: str, evaluation: Evaluation, seed: int) -> str:
    """Only the steps that are not yet taken, and that can be."""
    is_named = kind == "batch" and cohort.batches is not None
    batches = cohort.batches if is_named else cohort.technical[variable].fillna("(blank)")
    risk = "A model may learn this instead of the disease."
    steps = []
    if is_named and evaluation.group_by != "patient":
        risk = "Folds already hold whole batches out, but the final model may still learn the batch."
    elif _can_hold_out(cohort, batches, evaluation, seed):
        keys = "evaluation.group_by: batch" if is_named else "samples.batch, and evaluation.group_by: batch"
        steps.append(f"validate on other batches ({keys})")
    if (cohort.design.labels.groupby(batches).nunique() > 1).any():
        steps.append("keep the batches that hold several classes (samples.where)")
    if not steps:
        return f"{risk} No batch holds two classes; only new samples measured side by side can settle it."
    return (
        f"{risk} {'You' if is_named else 'With a column of it in the sheet, you'} can {', or '.join(steps)}."
    )


def _can_hold_out(cohort: Cohort, batches: pd.Series, evaluation: Evaluation, seed: int) -> bool:
    """Whether folds of whole batches can be made, each of which learns from every class."""
    design, grouped = cohort.design.of(cohort.training), evaluation.model_copy(update={"group_by": "batch"})
    try:
        *outer, _ = make_folds(design, grouped, seed=seed, batches=batches, held_out=cohort.held_out)
    except InputError:
        return False
    return not unlearned_classes(design, [fold.test for fold in outer])


def _duplicates(cohort: Cohort) -> Iterator[Finding]:
    patients, labels = cohort.design.patients, cohort.design.labels
    for name, layer in cohort.layers.items():
        unrelated, conflicting, repeated = list[str](), list[str](), list[str]()
        for one, other in near_duplicates(layer.values):
            if patients[one] != patients[other]:
                unrelated.append(f"{one} = {other}")
            else:
                (repeated if labels[one] == labels[other] else conflicting).append(f"{one} = {other}")
        alike = f"Layer {name!r} has identical or nearly identical samples"
        if unrelated:
            yield Finding(
                "duplicates",
                "warning",
                f"{alike} from different patients: {some(unrelated, 10)}. A copy in training gives away its "
                "twin in testing. Remove one of each pair, or give both the same samples.patient.",
                name,
            )
        if conflicting:
            yield Finding(
                "duplicates",
                "note",
                f"{alike} from one patient, in different classes: {some(conflicting, 10)}. Check them.",
            )
        if repeated:
            yield Finding(
                "duplicates",
                "note",
                f"{alike} from one patient, which folds keep together: {some(repeated)}.",
            )


def _left_out(cohort: Cohort) -> Iterator[Finding]:
    by_reason = defaultdict(list)
    for sample, reason in sorted(cohort.left_out.items()):
        by_reason[reason].append(sample)
    for reason, samples in by_reason.items():
        count = counted(len(samples), "sample")
        yield Finding("left out", "note", f"{count} left out ({reason.rstrip('.')}): {some(samples, 5)}.")
