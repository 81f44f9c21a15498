"""The methods text of a paper, written from the run."""

from oncoflow import __version__
from oncoflow.assays import assay_of
from oncoflow.models.catalogue import model_named
from oncoflow.report.subject import Subject
from oncoflow.report.wording import counted, listed


def methods(subject: Subject) -> list[str]:
    return [
        _cohort(subject),
        *_layers(subject),
        _validation(subject),
        _decisions(subject),
        _statistics(subject),
    ]


def _cohort(subject: Subject) -> str:
    cohort, design = subject.cohort, subject.cohort.design
    counts = listed([f"{name} {count}" for name, count in design.labels.value_counts(sort=False).items()])
    text = f"We analysed {counted(len(design.samples), 'sample')} ({counts}) from "
    text += f"{counted(design.patients.nunique(), 'patient')} with oncoflow {__version__}, seed {subject.results.seed}."
    if subject.is_binary:
        text += f" The positive class was {subject.classes[1]}."
    if cohort.left_out:
        text += (
            f" We left out a further {counted(len(cohort.left_out), 'sample')}, for the reasons in the audit."
        )
    if len(cohort.held_out):
        text += f" A test split of {counted(len(cohort.held_out), 'sample')} was scored once, by the final models."
    if len(cohort.gate):
        text += f" A gate set of {counted(len(cohort.gate), 'sample')} was kept for deciding on promotion."
    return text


def _layers(subject: Subject) -> list[str]:
    results, paragraphs = subject.results, []
    outer_folds = len(_outer_folds(subject))
    for found, _ in results.layers:
        samples, features = found.layer.values.shape
        text = f"The layer {found.name} had {counted(features, 'feature')} in {counted(samples, 'training sample')}. "
        text += assay_of(found.options.kind).methods(found.options)
        for view, count in results.fallbacks.items():
            if view.layer == found.name and count:
                text += f" In {count} of {outer_folds} folds no marker of {view} was significant, so the top-ranked"
                text += " ones were used."
        paragraphs.append(text)
    return paragraphs


def _validation(subject: Subject) -> str:
    study, trials = subject.results.study, subject.results.trials
    folds = _outer_folds(subject)
    repeats = len({repeat for repeat, _ in folds})
    scheme = {
        "patient": f"stratified {len(folds) // repeats}-fold cross-validation",
        "batch": f"{len(folds) // repeats}-fold cross-validation that kept each batch whole",
        "leave_one_batch_out": f"leave-one-batch-out cross-validation ({len(folds)} folds)",
    }[study.evaluation.group_by]
    described = "; ".join(f"{model_named(model).description} ({model})" for model in subject.models)
    text = f"We trained these models: {described}. They were judged by nested {scheme}"
    text += f", repeated {repeats} times" if repeats > 1 else ""
    text += ", in which no patient was split between folds. Filters, imputation, normalisation references, marker "
    text += "selection and scaling were fitted anew on the training part of every outer and inner fold. "
    if trials.empty:
        return text + "No parameter was tuned."
    most = trials.groupby(["model", "view", "repeat", "fold"]).size().max()
    return (
        text
        + f"In each outer fold, Optuna tuned each model in up to {most} trials, by its inner-fold log loss."
    )


def _decisions(subject: Subject) -> str:
    study = subject.results.study
    text = "Models weighted the classes equally, and their scores were then calibrated to the training prevalence by "
    text += "Platt scaling on inner-fold predictions. "
    stacked = {name: views for name, views in study.views_by_feature_set().items() if len(views) > 1}
    if stacked:
        sets = listed([f"{name} ({', '.join(map(str, views))})" for name, views in stacked.items()])
        text += (
            f"For {sets}, one model was fitted on each view, and their calibrated scores were stacked with "
        )
        text += (
            "non-negative weights learned on the inner folds; a sample was scored on the layers that it had. "
        )
    if not subject.is_binary:
        return text + "Each sample was called the most probable class."
    wanted = {name: share for name, share in study.evaluation.threshold if share}
    rule = (
        "".join(f"reach a {name} of {share:g}" for name, share in wanted.items()) or "maximise Youden's index"
    )
    text += f"The decision threshold was set on the inner folds to {rule}"
    return text + f"; that of the final model is {subject.results.thresholds[subject.winner]:.3f}."


def _statistics(subject: Subject) -> str:
    text = "Metrics were computed on the pooled out-of-fold predictions of each repeat, and averaged. Their variances "
    text += "came from influence values summed within patients (DeLong's method for the AUC), raised by a factor of 1 "
    text += "to 2 for the dependence between folds, and gave Wilson intervals."
    if len(subject.board) > 1:
        text += " Candidates were compared by paired t tests on the same influence values, "
        text += "by DeLong's test on the test split, " if subject.tested else ""
        text += f"with Holm's adjustment. Of {len(subject.board)} candidates, the one with the highest cross-validated "
        text += (
            f"AUC, {subject.name_of(subject.winner)}, was refitted on all training samples, and its AUC was "
        )
        text += "corrected for that choice by a parametric bootstrap."
    if subject.results.permuted_aucs:
        text += f" The whole procedure was repeated on {counted(len(subject.results.permuted_aucs), 'permutation')} "
        text += "of the labels."
    return text


def _outer_folds(subject: Subject) -> set[tuple[int, str]]:
    rows = subject.results.predictions
    return set(rows.loc[rows["fold"] != "test", ["repeat", "fold"]].itertuples(index=False, name=None))
