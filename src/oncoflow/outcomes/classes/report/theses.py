"""The tables of the three theses, each shown whenever a study has the rows for it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from oncoflow.panels import Panel
from oncoflow.report.added_value import doubts
from oncoflow.report.subject import Subject
from oncoflow.report.wording import UNDEFINED, bounded, bounded_column, listed, p_text
from oncoflow.statistics.comparisons import Difference, holm, summed_gain
from oncoflow.statistics.held_out import by_candidate

_FLAT_AND_TREE = ("cnn", "cnn_tree")
_BAGGING = {"Single": "", "Bagged": "bag_", "PSO-selected": "psobag_"}
_LEARNERS = ("ct", "plsda")


def thesis_tables(subject: Subject) -> Iterator[Panel]:
    yield from _summed_auc(subject)
    yield from _flat_against_tree(subject)
    yield from _binary_tasks(subject)
    yield from _bagging(subject)


def _summed_auc(subject: Subject) -> Iterator[Panel]:
    # The ensemble is made of the other learners, so it would count them twice.
    models = [model for model in subject.models if model != "ensemble"]
    first, *others = subject.feature_sets
    if not others:
        return
    aucs = subject.board["auc"].unstack("model").loc[subject.feature_sets, models]
    sides = {name: [subject.validated[model, name] for model in models] for name in subject.feature_sets}
    gains = pd.DataFrame([summed_gain(sides[name], sides[first], "auc") for name in others])
    summed = aucs.sum(axis=1)
    percents = 100 * gains["difference"] / summed[first]
    table = aucs.map("{:.3f}".format).rename_axis(index="Feature set")
    table["Summed AUC"] = summed.map("{:.3f}".format)
    table[f"Gain over {first}"] = [
        "",
        *(UNDEFINED if np.isnan(gain) else f"{gain:+z.1f}%" for gain in percents),
    ]
    table["Difference"] = ["", *(bounded(*gain[:3], sign="+") for gain in gains.itertuples(index=False))]
    table["Adjusted p"] = ["", *map(p_text, holm(gains["p_value"].to_numpy()))]
    caption = (
        f"The cross-validated AUCs of {listed(models)}, summed. Each sum is tested against that of {first}, "
    )
    caption += "paired on the same samples and folds, with Holm's adjustment."
    yield Panel("summed_auc", "Classifiers by feature set", " ".join([caption, *doubts(subject)]), table)


def _flat_against_tree(subject: Subject) -> Iterator[Panel]:
    if not set(_FLAT_AND_TREE) <= set(subject.models):
        return
    rows = []
    for feature_set in subject.feature_sets:
        for metric, title in (("accuracy", "Accuracy"), ("auc", "AUC")):
            flat, tree = (
                bounded_column(subject.board.loc[model, feature_set], metric) for model in _FLAT_AND_TREE
            )
            gain = _gain(subject, feature_set, *_FLAT_AND_TREE, metric=metric)
            rows.append((feature_set, title, flat, tree, bounded(*gain[:3], sign="+"), p_text(gain.p_value)))
    columns = ["Feature set", "Metric", "Flat", "Tree", "Tree less flat", "Adjusted p"]
    caption = "One network for all classes (cnn) against a tree of binary ones (cnn_tree), on the same folds."
    yield Panel("flat_tree", "Flat against tree", caption, pd.DataFrame(rows, columns=columns))


def _binary_tasks(subject: Subject) -> Iterator[Panel]:
    tasks = subject.training.subtasks
    if tasks.empty:
        return
    tasks = tasks.assign(
        name=list(map(subject.name_of, zip(tasks["model"], tasks["feature_set"], strict=True)))
    )
    for metric, title in (
        ("accuracy", "accuracy"),
        ("balanced_accuracy", "balanced accuracy"),
        ("auc", "AUC"),
    ):
        table = tasks.pivot(index=["task", "samples"], columns="name", values=metric)
        table = table.map("{:.3f}".format).rename_axis(index=["Task", "Samples"])
        caption = "Each pair of classes as a study of its own, with its own folds, markers and tuning."
        yield Panel(f"binary_{metric}", f"Every binary task: {title}", caption, table)


def _bagging(subject: Subject) -> Iterator[Panel]:
    rows = []
    for learner in _LEARNERS:
        stages = {
            title: prefix + learner
            for title, prefix in _BAGGING.items()
            if prefix + learner in subject.models
        }
        for feature_set in subject.feature_sets if len(stages) > 1 else []:
            previous = None
            for title, model in stages.items():
                row = {"Learner": learner, "Feature set": feature_set, "Form": title}
                for metric, heading in (("auc", "AUC"), ("accuracy", "Accuracy")):
                    row[heading] = bounded_column(subject.board.loc[model, feature_set], metric)
                row["SD of AUC over folds"] = f"{_fold_spread(subject, model, feature_set):.3f}"
                if previous:
                    gain = _gain(subject, feature_set, previous, model, metric="auc")
                    row |= {
                        "AUC over the row above": bounded(*gain[:3], sign="+"),
                        "Adjusted p": p_text(gain.p_value),
                    }
                rows.append(row)
                previous = model
    if rows:
        caption = (
            "The bagged form is the swarm's own pool, unselected, so the last step shows what selection does."
            " Each p is Holm-adjusted over all pairs of models, the baseline aside."
        )
        yield Panel("bagging", "Single, bagged and PSO-selected", caption, pd.DataFrame(rows))


def _gain(subject: Subject, feature_set: str, before: str, after: str, *, metric: str) -> Difference:
    """`after` less `before`, with the adjusted p value, whichever way round the leaderboard has them."""
    tests = subject.comparisons(metric=metric)
    pair = tests[["model", "other_model"]].isin([before, after]).all(axis=1) & (
        tests["family"] != "feature_sets"
    )
    row = tests[pair & (tests["feature_set"] == feature_set)].iloc[0]
    if row.model == after:
        return Difference(row.difference, row.low, row.high, row.p_adjusted)
    return Difference(-row.difference, -row.high, -row.low, row.p_adjusted)


def _fold_spread(subject: Subject, model: str, feature_set: str) -> float:
    rows = subject.training.predictions
    rows = rows[(rows["model"] == model) & (rows["feature_set"] == feature_set)]
    folds = (
        by_candidate(fold.drop(columns="batch", errors="ignore"), subject.cohort.design)
        for _, fold in rows.groupby(["repeat", "fold"])
    )
    return pd.Series([held_out.score for fold in folds for held_out in fold.values()]).std()
