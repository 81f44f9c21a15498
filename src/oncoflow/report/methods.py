"""The methods text of a paper, written from the run."""

from collections.abc import Iterator

from oncoflow import __version__
from oncoflow.assays import assay_of
from oncoflow.assays.contract import LayerFindings
from oncoflow.errors import counted
from oncoflow.panels import MOST_CLASSES_SHOWN
from oncoflow.report.added_value import added_value_methods
from oncoflow.report.cohorts import cohort_methods
from oncoflow.report.enrichment import enrichment_methods
from oncoflow.report.panel import panel_methods
from oncoflow.report.subject import Subject
from oncoflow.report.wording import listed
from oncoflow.statistics.held_out import TEST_FOLD


def methods(subject: Subject) -> list[str]:
    layers = [_layer(subject, found) for found in subject.evaluated.layers]
    paragraphs = [
        _cohort(subject),
        *layers,
        _validation(subject),
        *([panel_methods(subject, subject.study.panel)] if subject.study.panel else []),
        subject.outcome.chapters.methods(subject),
        _statistics(subject),
    ]
    return [" ".join(sentences) for sentences in paragraphs]


def _cohort(subject: Subject) -> Iterator[str]:
    cohort, design = subject.cohort, subject.cohort.design
    counts = ", ".join(f"{name}: {count}" for name, count in design.labels.value_counts(sort=False).items())
    if len(design.classes) > MOST_CLASSES_SHOWN:
        sizes = design.labels.value_counts()
        counts = f"{len(sizes)} classes of {sizes.min()} to {sizes.max()}"
    samples, patients = counted(len(design.samples), "sample"), counted(design.patients.nunique(), "patient")
    yield f"We analysed {samples} ({counts}) from {patients}"
    yield f"with oncoflow {__version__}, seed {subject.evaluated.seed}."
    if cohort.left_out:
        yield f"We left out a further {counted(len(cohort.left_out), 'sample')}, as the audit sets out."
    if len(cohort.held_out):
        yield f"A test split of {counted(len(cohort.held_out), 'sample')} was scored by the final models."
    if len(cohort.gate):
        yield f"A gate set of {counted(len(cohort.gate), 'sample')} was kept for deciding on promotion."
    yield from cohort_methods(subject)


def _layer(subject: Subject, found: LayerFindings) -> Iterator[str]:
    samples, features = found.layer.values.shape
    yield f"The layer {found.name} had {counted(features, 'feature')}"
    yield f"in {counted(samples, 'training sample')}."
    assay = assay_of(found.options.kind)
    yield assay.methods(found.options)
    if subject.outcome.predicts_labels and (tests := assay.class_tests(found)):
        yield tests
    yield from enrichment_methods(found)
    folds = subject.evaluated.fold_markers[found.name]
    for view in subject.study.layers_in_use()[found.name]:
        if count := sum(view in fold.fallback for fold in folds):
            yield f"In {count} of {len(_outer_folds(subject))} folds no marker of {found.name}.{view} was"
            yield "significant, so the top-ranked ones were used."


def _validation(subject: Subject) -> Iterator[str]:
    trials, folds = subject.training.trials, _outer_folds(subject)
    repeats = len({repeat for repeat, _ in folds})
    scheme = {
        "patient": f"stratified {len(folds) // repeats}-fold cross-validation",
        "batch": f"{len(folds) // repeats}-fold cross-validation that kept each batch whole",
        "leave_one_batch_out": f"leave-one-batch-out cross-validation ({len(folds)} folds)",
    }[subject.study.evaluation.group_by]
    described = "; ".join(f"{model}, {subject.study.model(model).description}" for model in subject.models)
    yield f"The models were: {described}."
    repeated = f", repeated {repeats} times" if repeats > 1 else ""
    if subject.preselected:
        yield f"Performance was estimated by {scheme}{repeated}. No patient was split between folds."
        yield f"Features of {listed(subject.preselected)} had led an earlier analysis of the same samples."
        yield "Their choice was not cross-validated, so the estimates are likely to be too high."
    else:
        yield f"Performance was estimated by nested {scheme}{repeated}."
        yield "No patient was split between folds. Filters, imputation, normalisation references, marker"
        yield "selection and scaling were fitted anew on the training part of every outer and inner fold."
    if trials.empty:
        yield "No parameter was tuned."
    else:
        most = trials.groupby(["model", "view", "repeat", "fold"]).size().max()
        tuned = listed([model for model in subject.models if model in set(trials["model"])])
        yield f"In each outer fold, Optuna tuned {tuned} in up to {most} trials,"
        yield f"by inner-fold {subject.outcome.chapters.loss}."


def _statistics(subject: Subject) -> Iterator[str]:
    yield "Metrics were computed on the pooled out-of-fold predictions of each repeat, and averaged."
    if subject.study.evaluation.group_by != "patient":
        yield "Metrics of ranking compared samples only within a fold, and no interval was narrower"
        yield "than the t interval that takes batches as the independent units."
    yield "Variances came from influence values summed within patients (DeLong's method for the AUC),"
    yield "raised by a factor of 1 to 2 for the dependence between folds, and gave Wilson intervals."
    if len(subject.board) > 1:
        yield "Candidates were compared by paired t tests on the same influence values,"
        if subject.tested:
            yield "and by DeLong's test on the test split,"
        yield "with Holm's adjustment."
    if len(subject.board) > 1 and not subject.study.panel:
        yield f"Of {len(subject.board)} candidates, the one with the highest"
        yield f"cross-validated {subject.metric_name}, {subject.name_of(subject.winner)},"
        yield "was refitted on all training samples,"
        yield f"and its {subject.metric_name} was corrected for that choice by a parametric bootstrap."
    yield from added_value_methods(subject)
    if permutations := len(subject.training.permuted_scores):
        yield f"The whole procedure was repeated on {counted(permutations, 'permutation')} of the labels."


def _outer_folds(subject: Subject) -> set[tuple[int, str]]:
    rows = subject.training.predictions
    return set(rows.loc[rows["fold"] != TEST_FOLD, ["repeat", "fold"]].itertuples(index=False, name=None))
