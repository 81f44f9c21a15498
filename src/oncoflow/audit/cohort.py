"""What could make a study's figures mislead, in words."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from oncoflow.audit.confounders import predictive_power
from oncoflow.audit.duplicates import near_duplicates
from oncoflow.audit.findings import Finding
from oncoflow.cohort import Cohort
from oncoflow.errors import counted, some

# The AUC from which a variable that tracks the label is a threat. Age or sex may rightly predict a little.
_WARNING_AUC = {"batch": 0.70, "covariate": 0.75}
_ADVICE = {
    "batch": "A model may learn the batch instead of the disease. Validate on other batches "
    "(evaluation.group_by: batch), or keep the batches that hold several classes (samples.where).",
    "covariate": "A model may learn this instead of the disease. Check the performance within its levels, "
    "or keep comparable samples (samples.where).",
    "missing layers": "The classifier is never told which layers a sample has, but classes that were not "
    "measured alike may differ in other ways too.",
}
_SMALL_CLASS = 10


def audit_cohort(cohort: Cohort, *, seed: int) -> list[Finding]:
    """All that can be found before training, warnings first."""
    findings = [
        *_confounders(cohort, seed),
        *_duplicates(cohort),
        *_class_sizes(cohort),
        *_left_out(cohort),
        *(Finding("reading", "note", notice) for notice in cohort.notices),
    ]
    return sorted(findings, key=lambda finding: finding.level != "warning")


def _confounders(cohort: Cohort, seed: int) -> Iterator[Finding]:
    table = predictive_power(cohort, seed=seed)
    for row in table.itertuples():
        subject = f"The covariate {row.variable!r}" if row.kind == "covariate" else f"The {row.variable}"
        power = f"a cross-validated AUC of {row.auc:.2f}"
        if len(cohort.design.classes) > 2:
            power += f", and {row.strongest_auc:.2f} for {row.strongest_class!r} against the rest"
        if row.kind == "covariates":
            if (table["p_value"][table["kind"] == "covariate"] < 0.01).any():
                yield Finding("covariate", "note", f"The covariates together predict the label with {power}.")
        elif row.p_value < 0.01:
            message = f"{subject} alone predicts the label with {power}: {row.example}."
            # A small cohort cannot reach the stricter p value however complete its confounding.
            sure = row.p_value < 0.001 or row.strongest_auc >= 0.95
            if sure and row.strongest_auc >= _WARNING_AUC.get(row.kind, np.inf):
                yield Finding(row.kind, "warning", f"{message} {_ADVICE[row.kind]}")
            elif row.kind == "missing layers":
                yield Finding(row.kind, "note", f"{message} {_ADVICE[row.kind]}")
            elif row.strongest_auc > 0.55:
                yield Finding(row.kind, "note", message)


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


def _class_sizes(cohort: Cohort) -> Iterator[Finding]:
    counts = cohort.design.of(cohort.training).patients_per_class
    for name, count in counts[counts < _SMALL_CLASS].items():
        message = f"Class {name!r} has only {count} training patients, so its figures are rough."
        yield Finding("class size", "note", message)
    if len(cohort.held_out):
        tested = cohort.design.labels.loc[cohort.held_out].value_counts(sort=False)
        if not tested.all():
            message = f"The test split has no sample of {some(tested.index[tested == 0])}."
            yield Finding("class size", "note", message)


def _left_out(cohort: Cohort) -> Iterator[Finding]:
    by_reason = defaultdict(list)
    for sample, reason in sorted(cohort.left_out.items()):
        by_reason[reason].append(sample)
    for reason, samples in by_reason.items():
        count = counted(len(samples), "sample")
        yield Finding("left out", "note", f"{count} left out ({reason.rstrip('.')}): {some(samples, 5)}.")
