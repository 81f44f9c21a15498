"""The reviewer's question: what do the omics add to the clinical model?"""

import re
from collections.abc import Iterator

import pandas as pd

from oncoflow.errors import some
from oncoflow.panels import Panel
from oncoflow.report.subject import Subject
from oncoflow.report.wording import LEVEL, bounded, bounded_column, listed, p_clause, p_text
from oncoflow.statistics.added_value import AddedValue, added_value
from oncoflow.statistics.comparisons import summed_gain

_CLINICAL_NAME = re.compile(r"(?i)clin|demogr|covar|phenotyp")


def comparison(subject: Subject) -> AddedValue | None:
    """The feature sets that join omics to every clinical layer, against those with these layers alone."""
    clinical, layers = _clinical_layers(subject), _layers_by_set(subject)
    alone = {key: one for key, one in subject.validated.items() if layers[key.feature_set] == clinical}
    joint = {key: one for key, one in subject.validated.items() if layers[key.feature_set] > clinical}
    return added_value(alone, joint)


def added_value_sentences(subject: Subject) -> Iterator[str]:
    yield from doubts(subject)
    clinical = _clinical_layers(subject)
    if not clinical or clinical == set(subject.study.layers_in_use()):
        return
    if (added := comparison(subject)) is None:
        yield (
            f"What the omics add to the clinical model was not tested. That takes a feature set of "
            f"{listed(sorted(clinical))} alone, another with the omics too, and enough samples in both."
        )
        return
    gain, omics = added.gain(subject.metric), _layers_by_set(subject)[added.joint.feature_set] - clinical
    finding = "is not shown to improve on"
    if gain.p_value <= LEVEL:
        finding = "improves on" if gain.difference > 0 else "worsens"
    chosen = f", allowing for the choice among {len(added.after)}" if len(added.after) > 1 else ""
    yield (
        f"Adding {listed(sorted(omics))} {finding} the clinical model: the {subject.metric_name} goes from "
        f"{added.before.score:.3f} to {added.after[added.joint].score:.3f}, a difference of "
        f"{bounded(*gain[:3], sign='+')}, {p_clause(gain.p_value)}{chosen}."
    )
    yield from subject.outcome.chapters.benefit(subject, added)


def doubts(subject: Subject) -> Iterator[str]:
    """A `table` layer has none of a sheet's words and covariates, so it is too easy to beat."""
    study = subject.study
    for name in study.layers_in_use() if len(subject.feature_sets) > 1 else []:
        if study.layers[name].kind == "table" and _CLINICAL_NAME.search(name):
            yield (
                f"The layer {name} is a table, which drops words and covariates and takes other numbers: it "
                f"holds {some(subject.cohort.layers[name].values.columns, 6)}. Claim no gain over a clinical "
                "model until it has `kind: clinical`."
            )


def added_value_panels(subject: Subject) -> Iterator[Panel]:
    if (added := comparison(subject)) is None:
        return
    metric, pair = subject.metric, (added.joint, added.clinical)
    splits = {"Cross-validation": (added.after[added.joint], added.before, added.gain(metric))}
    if all(key in subject.tested for key in pair):
        after, before = (subject.tested[key] for key in pair)
        splits["Test split"] = after, before, summed_gain([after], [before], metric)
    rows = [
        (
            split,
            len(after.samples),
            *(bounded_column(one.estimate(metric).columns(metric), metric) for one in (before, after)),
            bounded(*gain[:3], sign="+"),
            p_text(gain.p_value),
        )
        for split, (after, before, gain) in splits.items()
    ]
    table = pd.DataFrame(rows, columns=["Split", "Samples", "Clinical", "With omics", "Difference", "p"])
    caption = (
        f"The {subject.metric_name} of the best clinical model, {subject.name_of(added.clinical)}, and of "
        f"the best with omics too, {subject.name_of(added.joint)}, paired on the same samples."
    )
    yield Panel("gain", "What the omics add", caption, table)
    yield from subject.outcome.chapters.benefit_panels(subject, added)


def added_value_methods(subject: Subject) -> Iterator[str]:
    if comparison(subject):
        yield "The value added by the omics was the paired difference between the best model with both"
        yield "clinical and omics layers and the best with the clinical ones alone. Its interval and p value"
        yield "were adjusted for the number of the former by Dunnett's method."


def _clinical_layers(subject: Subject) -> set[str]:
    return {name for name in subject.study.layers_in_use() if subject.study.layers[name].kind == "clinical"}


def _layers_by_set(subject: Subject) -> dict[str, set[str]]:
    return {
        name: {view.layer for view in views} for name, views in subject.study.views_by_feature_set().items()
    }
