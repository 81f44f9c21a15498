"""Does training on several cohorts beat training on one? Each cohort of a family is the judge in turn.

Cells are its AUC after adapting without labels, on the features that the whole family shares.

    python -m benchmarks.quality.cohorts [FAMILY...]
"""

import sys
import warnings
from functools import reduce

import pandas as pd

import oncoflow
from benchmarks.harness import real_data
from benchmarks.holdout import print_table
from benchmarks.quality.sites import Labelled, cohorts, study_of


def _aucs(family: str, found: dict[str, Labelled], training: list[str]) -> pd.Series:
    """Of every other cohort. The largest of the training ones is the study's own."""
    own = max(training, key=lambda name: len(found[name][1]))
    further = {
        name: {
            "role": "training" if name in training else "validation",
            "samples": {"data": labels.reset_index()},
            "layers": {"x": {"data": values}},
        }
        for name, (values, labels) in found.items()
        if name != own
    }
    study = study_of(family, *found[own], "logistic") | {"cohorts": further}
    table = oncoflow.fit_study(study, workers=1, progress=False).tables["tables/cohorts.csv"]
    return table[table["role"] == "validation"].groupby("cohort")["auc"].last()


def _family(family: str) -> pd.Series:
    found = cohorts(family)
    shared = reduce(pd.Index.intersection, [values.columns for values, _ in found.values()])
    found = {name: (values[shared], labels) for name, (values, labels) in found.items()}
    single = pd.concat([_aucs(family, found, [name]) for name in found])
    pooled = pd.concat([_aucs(family, found, [other for other in found if other != name]) for name in found])
    return pd.Series({"one cohort": single.mean(), "all others": pooled.mean()})


def main() -> None:
    warnings.simplefilter("ignore", oncoflow.DataWarning)
    folders = sorted((real_data() / "across").iterdir())
    families = sys.argv[1:] or [path.name for path in folders if len(list(path.glob("*.csv.gz"))) >= 3]
    table = pd.DataFrame({family: _family(family) for family in families}).T
    table.loc["All"] = table.mean()
    print_table(table.assign(gain=table["all others"] - table["one cohort"]).map("{:.3f}".format))


if __name__ == "__main__":
    main()
