"""The tables that every study has: its cohort, leaderboard, paired tests and subgroups."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from oncoflow.audit.confounders import predictive_power
from oncoflow.panels import MOST_CLASSES_SHOWN, Panel
from oncoflow.report.subject import Subject
from oncoflow.report.wording import bounded, bounded_column, p_text
from oncoflow.statistics.held_out import TEST_FOLD
from oncoflow.statistics.subgroups import levels_of, variables_of

_MOST_LEVELS = 8


def confounding_tables(subject: Subject) -> Iterator[Panel]:
    power = predictive_power(subject.cohort, seed=subject.evaluated.seed)
    if len(power):
        table = pd.DataFrame({"Predictor": power["variable"], "AUC": power["auc"].map("{:.3f}".format)})
        if not subject.is_binary:
            table["Best-predicted class"] = power["strongest_class"]
            table["Its AUC"] = power["strongest_auc"].map("{:.3f}".format)
        table["p"] = power["p_value"].map(p_text)
        caption = "Cross-validated by patient, without any measurement. A model should clearly exceed these."
        yield Panel("confounders", "What batch and covariates alone predict", caption, table)


def leaderboard_tables(subject: Subject) -> Iterator[Panel]:
    board, metric, name = subject.board, subject.metric, subject.metric_name
    caption = (
        f"Out-of-fold, best {name} first, with 95% intervals over patients that allow for cross-validation. "
    )
    if subject.study.panel:
        caption += "The panel, which the study asked for, heads the table whatever its score. "
    caption += subject.outcome.chapters.metric_note(subject)
    yield Panel("leaderboard", "Cross-validation", caption, _metric_table(subject, ""))
    if (board["own_samples"] != board["samples"]).any() or board["samples"].nunique() > 1:
        table = _candidates(board).assign(
            **{
                "Samples ranked on": board["samples"].to_numpy(),
                name: _bounded(board, metric),
                "All its samples": board["own_samples"].to_numpy(),
                f"{name} on those": _bounded(board, f"own_{metric}"),
            }
        )
        caption = "Some samples lack a layer. Figures from different samples cannot be compared."
        yield Panel("own_samples", "Each feature set on all its own samples", caption, table)
    if subject.tested:
        caption = (
            "Scored once, by models fitted on all training samples. The order is that of cross-validation."
        )
        yield Panel("test", "Test split", caption, _metric_table(subject, "test_"))


def comparison_tables(subject: Subject) -> Iterator[Panel]:
    titles = {
        "baseline": f"Each model against the {subject.outcome.baseline} baseline",
        "feature_sets": "Feature sets against each other",
        "models": "The winner against the other models",
    }
    for family, title in titles.items():
        tests = subject.comparisons(family)
        if family == "models":
            tests = tests[(tests["model"] == subject.winner[0]) & (tests["feature_set"] == subject.winner[1])]
        if len(tests):
            caption = "Paired on the same samples and folds. Each p is Holm-adjusted over all such pairs"
            caption += "; the test split uses DeLong's test." if subject.tested else "."
            yield Panel(family, title, caption, paired_table(subject, tests))


def paired_table(subject: Subject, tests: pd.DataFrame) -> pd.DataFrame:
    """These rows of the comparisons, with every metric and split side by side."""
    keys = ["model", "feature_set", "other_model", "other_feature_set"]
    table = pd.DataFrame(
        {
            "Candidate": [subject.name_of(key) for key in tests[keys[:2]].itertuples(index=False)],
            "Against": [subject.name_of(key) for key in tests[keys[2:]].itertuples(index=False)],
        }
    )
    names = subject.outcome.metrics
    parts = {names[metric]: subject.comparisons(metric=metric) for metric in subject.outcome.compared}
    if subject.tested:
        parts[f"Test {subject.metric_name}"] = subject.comparisons(test=True)
    for label, part in parts.items():
        rows = tests[keys].merge(part, on=keys, how="left")
        table[f"{label} difference"] = [
            bounded(r.difference, r.low, r.high, sign="+") for r in rows.itertuples()
        ]
        table[f"{label} p"] = rows["p_adjusted"].map(p_text)
    return table


def subgroup_tables(subject: Subject) -> Iterator[Panel]:
    # Beyond two classes, a subgroup's mean over whichever classes it holds says little.
    metrics = subject.outcome.by_subgroup[: None if subject.is_binary else 2]
    for variable, rows in subject.evaluated.subgroups.groupby("variable", sort=False):
        counts = rows[[f"samples[{name}]" for name in subject.classes]].to_numpy()
        table = pd.DataFrame({"Level": rows["level"].to_numpy(), "Samples": rows["samples"].to_numpy()})
        table["By class"] = [
            ", ".join(f"{name}: {count}" for name, count in zip(subject.classes, row, strict=True) if count)
            if np.count_nonzero(row) <= MOST_CLASSES_SHOWN
            else f"{np.count_nonzero(row)} classes"
            for row in counts
        ]
        table = table.assign(
            **{subject.outcome.metrics[metric]: _bounded(rows, metric) for metric in metrics}
        )
        caption = f"{subject.name_of(subject.winner)}, out-of-fold. "
        caption += f"A level with one class has no {subject.metric_name}."
        yield Panel(f"by_{variable}", f"Performance by {variable}", caption, table)


def cohort_tables(subject: Subject) -> Iterator[Panel]:
    cohort, design = subject.cohort, subject.cohort.design
    groups = {name: design.samples[design.labels == name] for name in subject.classes}
    parts = {"Training": cohort.training, "Test split": cohort.held_out, "Gate set": cohort.gate}
    parts = {name: samples for name, samples in parts.items() if len(samples)}
    columns = [*groups.items(), *(parts.items() if len(parts) > 1 else [("All", design.samples)])]
    table = pd.concat([_characteristics(subject, samples) for _, samples in columns], axis=1)
    table.columns = [name for name, _ in columns]
    caption = "Counts, or medians with quartiles. The audit lists any samples that were left out."
    is_long = len(subject.classes) > MOST_CLASSES_SHOWN
    yield Panel("cohort", "The cohort", caption, table.T.rename_axis(index="Class") if is_long else table)

    rows = subject.training.predictions
    rows = rows[(rows["repeat"] == 0) & (rows["fold"] != TEST_FOLD)].drop_duplicates("sample")
    folds = pd.crosstab(
        rows["fold"].astype(int), subject.cohort.design.labels[rows["sample"]].to_numpy()
    ).reindex(columns=subject.classes, fill_value=0)
    caption = "Samples held out in each fold of the first repeat. predictions.csv gives every sample's fold."
    folds = folds.T.add_prefix("Fold ").rename_axis("Class") if is_long else folds.rename_axis("Fold")
    yield Panel("folds", "Folds", caption, folds)


def _characteristics(subject: Subject, samples: pd.Index) -> pd.Series:
    cohort, design = subject.cohort, subject.cohort.design.of(samples)
    cells = [("Samples", len(samples)), ("Patients", design.patients.nunique())]
    if len(cohort.training) < len(cohort.design.samples) and len(subject.classes) <= MOST_CLASSES_SHOWN:
        cells += [(f"Class {name}", count) for name, count in design.labels.value_counts(sort=False).items()]
    cells += [
        (f"With layer {name}", samples.isin(layer.values.index).sum())
        for name, layer in cohort.layers.items()
    ]
    for name, values in variables_of(cohort).items():
        own = values.loc[samples]
        if pd.api.types.is_numeric_dtype(values) and values.nunique() > 2:
            quartiles = own.quantile([0.5, 0.25, 0.75])
            cells.append((name, "{:.4g} ({:.4g} to {:.4g})".format(*quartiles) if own.count() else ""))
            cells += [(f"{name}: (missing)", own.isna().sum())] if values.isna().any() else []
        elif values.nunique() > _MOST_LEVELS:
            cells.append((f"{name}: distinct values", own.nunique()))
        else:
            counts = levels_of(values, bins=2, most=_MOST_LEVELS).loc[samples].value_counts(sort=False)
            cells += [(f"{name}: {level}", count) for level, count in counts.items()]
    return pd.Series([cell for _, cell in cells], index=[name for name, _ in cells], dtype=object)


def _candidates(board: pd.DataFrame) -> pd.DataFrame:
    return board.index.to_frame(index=False, name=["Model", "Feature set"])


def _metric_table(subject: Subject, prefix: str) -> pd.DataFrame:
    metrics = subject.outcome.metrics.items()
    return _candidates(subject.board).assign(
        **{title: _bounded(subject.board, prefix + name) for name, title in metrics}
    )


def _bounded(table: pd.DataFrame, name: str) -> list[str]:
    return [bounded_column(row, name) for row in table.to_dict("records")]
