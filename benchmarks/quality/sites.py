"""A model in another laboratory: each ordered pair of a family's cohorts, on the features that they share.

Cells are balanced accuracy, averaged within each family and then over families. A sample without a call is
wrong. The method was developed on DEVELOPED_ON alone. ComBat needs R and its package sva.

    python -m benchmarks.quality.sites [--model NAME] [FAMILY...]
"""

import argparse
import subprocess
import warnings
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import oncoflow
from benchmarks.harness import real_data
from benchmarks.holdout import print_table
from oncoflow.scoring.pipeline import FittedPipeline

DEVELOPED_ON = [
    "breast_er",
    "crc_faecal_metabolome",
    "mirna_kirc_grade",
    "mirna_lung_histology",
    "prostate_tumour",
]
KEPT_ASIDE = ["crc_msi", "methyl_gbm_27k_450k", "mirna_brca_lumab", "ovarian_histotype"]
_TABLES = ("crc_faecal_metabolome", "methyl_gbm_27k_450k")
FEWEST_PER_CLASS = 15
_SKEWED_SHARE, _LABELS_PER_CLASS = 0.15, 5
_COMBAT = """
suppressMessages(library(sva))
requests <- file("stdin", "r")
while (length(file <- readLines(requests, 1))) {
  cells <- as.matrix(read.csv(file, header = FALSE))
  capture.output(moved <- suppressMessages(ComBat(t(cells[, -1]), cells[, 1], ref.batch = 0)))
  write.table(t(moved)[cells[, 1] == 1, ], file, sep = ",", row.names = FALSE, col.names = FALSE)
  writeLines("done"); flush(stdout())
}
"""

Labelled = tuple[pd.DataFrame, pd.Series]


def cohorts(family: str) -> dict[str, Labelled]:
    """Counts and concentrations are logged."""
    found = {}
    for file in sorted((real_data() / "across" / family).glob("*.csv.gz")):
        name = file.name.removesuffix(".csv.gz")
        sheet = pd.read_csv(file.with_name(f"{name}_samples.csv"), dtype=str).set_index("sample")
        labels = sheet["label"].dropna()
        values = pd.read_csv(file, index_col=0).rename(str).loc[labels.index].astype(float)
        is_linear = values.max(axis=None) > 100 and values.min(axis=None) >= 0
        found[name] = np.log2(values + 1) if is_linear else values, labels
    return found


def study_of(family: str, values: pd.DataFrame, labels: pd.Series, model: str) -> dict:
    layer = {"kind": "table"} if family in _TABLES else {"kind": "expression", "scale": "log"}
    return {
        "samples": {"data": labels.reset_index(), "id": "sample", "label": "label", "positive": max(labels)},
        "layers": {"x": layer | {"data": values}},
        "models": [model],
        "tuning": {"trials": 0},
        "evaluation": {"folds": 2},
    }


def _trained(family: str, values: pd.DataFrame, labels: pd.Series, model: str) -> FittedPipeline:
    return oncoflow.fit_study(study_of(family, values, labels, model), workers=1, progress=False).model


def _balanced(model: FittedPipeline, values: pd.DataFrame, labels: pd.Series) -> float:
    called = model.predict({"x": values}).set_index("sample")["predicted"].reindex(labels.index)
    return float((called == labels).groupby(labels).mean().mean())


def _adapted(model: FittedPipeline, values: pd.DataFrame, labels: pd.Series, /, **known: object) -> float:
    """A refusal leaves the site with the study's model."""
    try:
        model = model.adapt({"x": values}, **known)
    except oncoflow.InputError as error:
        print(f"Refused: {error}")
    return _balanced(model, values, labels)


def _thinned(labels: pd.Series) -> Iterator[pd.Index]:
    for name in sorted(set(labels)):
        rare, rest = labels[labels == name], labels.index[labels != name]
        count = min(len(rare), round(len(rest) * _SKEWED_SHARE / (1 - _SKEWED_SHARE)))
        yield rest.union(rare.sample(count, random_state=0).index)


def _combat(r: subprocess.Popen, reference: pd.DataFrame, batch: pd.DataFrame) -> pd.DataFrame:
    """The batch, moved onto the training cohort by an R process that stays up."""
    both = [side.fillna(side.mean()).fillna(reference.mean()).fillna(0) for side in (reference, batch)]
    marks = np.repeat([0, 1], [len(reference), len(batch)])
    with TemporaryDirectory() as scratch:
        np.savetxt(file := Path(scratch, "values.csv"), np.c_[marks, np.vstack(both)], "%.5g", ",")
        print(file, file=r.stdin, flush=True)
        if r.stdout.readline() != "done\n":
            raise SystemExit("ComBat failed.")
        return pd.DataFrame(np.loadtxt(file, delimiter=","), batch.index, batch.columns)


def _pair(model: FittedPipeline, home: pd.DataFrame, away: Labelled, r: subprocess.Popen) -> dict[str, float]:
    inputs = model.layers["x"].featurizer.inputs_
    values, labels = away[0][inputs], away[1]
    skewed, by_class = list(_thinned(labels)), labels.sample(frac=1, random_state=0).groupby(labels)
    # One cohort has only five samples of a class, and some must be left to judge.
    known = by_class.head(min(_LABELS_PER_CLASS, by_class.size().min() // 2))
    row = {
        "frozen": _balanced(model, values, labels),
        "adapted": _adapted(model, values, labels),
        "adapted, skewed": np.mean([_adapted(model, values.loc[ids], labels[ids]) for ids in skewed]),
        "prevalence": _adapted(model, values, labels, prevalence=(labels == max(labels)).mean()),
        "ten labels": _adapted(model, values, labels.drop(known.index), labels=known),
    }
    whole, *thin = (
        _balanced(model, _combat(r, home[inputs], values.loc[ids]), labels[ids])
        for ids in [labels.index, *skewed]
    )
    return row | {"ComBat": whole, "ComBat, skewed": np.mean(thin)}


def _at_home(family: str, cohort: Labelled, model: str) -> dict[str, float]:
    """Trained on half of a cohort, and adapted to the other half."""
    values, labels = cohort
    half = labels.groupby(labels).sample(frac=0.5, random_state=0)
    fitted, rest = _trained(family, values.loc[half.index], half, model), labels.drop(half.index)
    return {
        "home, frozen": _balanced(fitted, values.loc[rest.index], rest),
        "home, adapted": _adapted(fitted, values.loc[rest.index], rest),
    }


def _family(family: str, model: str, r: subprocess.Popen) -> pd.Series:
    found, rows = cohorts(family), []
    trainable = [
        name for name, (_, labels) in found.items() if labels.value_counts().min() >= FEWEST_PER_CLASS
    ]
    for home, away in permutations(found, 2):
        if home in trainable:
            values, labels = found[home]
            values = values[values.columns.intersection(found[away][0].columns)]
            rows.append(_pair(_trained(family, values, labels, model), values, found[away], r))
    rows += [_at_home(family, found[name], model) for name in trainable]
    return pd.DataFrame(rows).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=[*DEVELOPED_ON, *KEPT_ASIDE])
    parser.add_argument("--model", default="logistic")
    given = parser.parse_args()
    warnings.simplefilter("ignore", oncoflow.DataWarning)
    with subprocess.Popen(
        ["Rscript", "-e", _COMBAT], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as r:
        table = pd.DataFrame({name: _family(name, given.model, r) for name in given.families}).T
    means = {"Kept aside": table[table.index.isin(KEPT_ASIDE)].mean(), "All": table.mean()}
    print_table(pd.concat([table, pd.DataFrame(means).T]).map("{:.3f}".format))


if __name__ == "__main__":
    main()
