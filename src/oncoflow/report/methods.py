"""The methods text of a paper, written from the run."""

from collections.abc import Iterator

from oncoflow import __version__
from oncoflow.assays import assay_of
from oncoflow.assays.contract import LayerFindings
from oncoflow.errors import counted
from oncoflow.evaluation.scored import TEST_FOLD
from oncoflow.models.catalogue import model_named
from oncoflow.report.subject import Subject
from oncoflow.report.wording import listed


def methods(subject: Subject) -> list[str]:
    layers = [_layer(subject, found) for found, _ in subject.results.layers]
    paragraphs = [_cohort(subject), *layers, _validation(subject), _decisions(subject), _statistics(subject)]
    return [" ".join(sentences) for sentences in paragraphs]


def _cohort(subject: Subject) -> Iterator[str]:
    cohort, design = subject.cohort, subject.cohort.design
    counts = ", ".join(f"{name}: {count}" for name, count in design.labels.value_counts(sort=False).items())
    samples, patients = counted(len(design.samples), "sample"), counted(design.patients.nunique(), "patient")
    yield f"We analysed {samples} ({counts}) from {patients}"
    yield f"with oncoflow {__version__}, seed {subject.results.seed}."
    if subject.is_binary:
        yield f"The positive class was {subject.classes[1]}."
    if cohort.left_out:
        yield f"We left out a further {counted(len(cohort.left_out), 'sample')}, as the audit sets out."
    if len(cohort.held_out):
        yield f"A test split of {counted(len(cohort.held_out), 'sample')} was scored by the final models."
    if len(cohort.gate):
        yield f"A gate set of {counted(len(cohort.gate), 'sample')} was kept for deciding on promotion."


def _layer(subject: Subject, found: LayerFindings) -> Iterator[str]:
    samples, features = found.layer.values.shape
    yield f"The layer {found.name} had {counted(features, 'feature')}"
    yield f"in {counted(samples, 'training sample')}."
    yield assay_of(found.options.kind).methods(found.options)
    for view, count in subject.results.fallbacks.items():
        if view.layer == found.name and count:
            yield f"In {count} of {len(_outer_folds(subject))} folds no marker of {view} was significant,"
            yield "so the top-ranked ones were used."


def _validation(subject: Subject) -> Iterator[str]:
    trials, folds = subject.results.trials, _outer_folds(subject)
    repeats = len({repeat for repeat, _ in folds})
    scheme = {
        "patient": f"stratified {len(folds) // repeats}-fold cross-validation",
        "batch": f"{len(folds) // repeats}-fold cross-validation that kept each batch whole",
        "leave_one_batch_out": f"leave-one-batch-out cross-validation ({len(folds)} folds)",
    }[subject.results.study.evaluation.group_by]
    described = "; ".join(f"{model}, {model_named(model).description}" for model in subject.models)
    yield f"The models were: {described}."
    repeated = f", repeated {repeats} times" if repeats > 1 else ""
    yield f"Performance was estimated by nested {scheme}{repeated}."
    yield "No patient was split between folds. Filters, imputation, normalisation references, marker"
    yield "selection and scaling were fitted anew on the training part of every outer and inner fold."
    if trials.empty:
        yield "No parameter was tuned."
    else:
        most = trials.groupby(["model", "view", "repeat", "fold"]).size().max()
        tuned = listed([model for model in subject.models if model in set(trials["model"])])
        yield f"In each outer fold, Optuna tuned {tuned} in up to {most} trials, by inner-fold log loss."


def _decisions(subject: Subject) -> Iterator[str]:
    study = subject.results.study
    yield "Models weighted the classes equally, and their scores were then calibrated to the training"
    yield "prevalence by Platt scaling on inner-fold predictions."
    stacked = {name: views for name, views in study.views_by_feature_set().items() if len(views) > 1}
    if stacked:
        sets = listed([f"{name} ({', '.join(map(str, views))})" for name, views in stacked.items()])
        yield f"For {sets}, one model was fitted on each view, and their calibrated scores were stacked with"
        yield "non-negative weights learned on the inner folds. A sample was scored on the layers it had."
    if not subject.is_binary:
        yield "Each sample was called the most probable class."
        return
    wanted = [f"reach a {name} of {share:g}" for name, share in study.evaluation.threshold if share]
    rule = wanted[0] if wanted else "maximise Youden's index"
    yield f"The decision threshold was set on the inner folds to {rule};"
    yield f"that of the final model is {subject.results.thresholds[subject.winner]:.3f}."


def _statistics(subject: Subject) -> Iterator[str]:
    yield "Metrics were computed on the pooled out-of-fold predictions of each repeat, and averaged."
    if subject.results.study.evaluation.group_by != "patient":
        yield "AUC and average precision compared samples only within a fold, and no interval was narrower"
        yield "than the t interval that takes batches as the independent units."
    yield "Variances came from influence values summed within patients (DeLong's method for the AUC),"
    yield "raised by a factor of 1 to 2 for the dependence between folds, and gave Wilson intervals."
    if len(subject.board) > 1:
        yield "Candidates were compared by paired t tests on the same influence values,"
        if subject.tested:
            yield "and by DeLong's test on the test split,"
        yield f"with Holm's adjustment. Of {len(subject.board)} candidates, the one with the highest"
        yield f"cross-validated AUC, {subject.name_of(subject.winner)}, was refitted on all training samples,"
        yield "and its AUC was corrected for that choice by a parametric bootstrap."
    if permutations := len(subject.results.permuted_aucs):
        yield f"The whole procedure was repeated on {counted(permutations, 'permutation')} of the labels."


def _outer_folds(subject: Subject) -> set[tuple[int, str]]:
    rows = subject.results.predictions
    return set(rows.loc[rows["fold"] != TEST_FOLD, ["repeat", "fold"]].itertuples(index=False, name=None))
