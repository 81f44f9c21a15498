"""A simulated cohort that grows week by week, the mistakes that befall its files, and its models."""

from dataclasses import dataclass, replace
from tempfile import mkdtemp

import numpy as np
import pandas as pd

from oncoflow import storage
from oncoflow.cohort import Cohort
from oncoflow.ingest.stored import load_cohort
from oncoflow.pipeline.digests import sample_digests
from oncoflow.scoring.loading import load_model
from oncoflow.service.contenders import Contender
from oncoflow.service.gates import all_passed
from oncoflow.service.judging import forebears_in, judge
from tests.scoring.training import train

OTHER = {"normal": "tumour", "tumour": "normal"}


def patients(count, *, seed=0, effect=1.2):
    """The first patients of an endless cohort: a `label` and 12 correlated features; three matter."""
    draws = np.random.default_rng(seed).normal(size=(count, 14))
    is_case = draws[:, 12] > 0.2
    values = 10 + draws[:, :12] + 0.4 * draws[:, [13]]
    values[is_case, :3] += effect
    ids = pd.Index([f"s{number:04}" for number in range(count)], name="sample")
    table = pd.DataFrame(values, ids, [f"f{number:02}" for number in range(12)]).round(4)
    return table.assign(label=np.where(is_case, "tumour", "normal"))


def flipped(table, rows):
    return table.assign(label=table["label"].mask(table.index.isin(rows), table["label"].map(OTHER)))


def scaled(table, factor, *, rows=None, columns="^f"):
    table = table.copy()
    table.loc[table.index if rows is None else rows, table.filter(regex=columns).columns] *= factor
    return table


def renumbered(table):
    return table.set_axis(pd.Index(table.index[::-1], name="sample"))


MISTAKES = {
    "labels swapped": lambda table: flipped(table, table.index),
    "file cut short": lambda table: table[:24],
    "a fifth of the labels flipped": lambda table: flipped(table, table.index[::5]),
    "units x1000": lambda table: scaled(table, 1000),
    "features renamed": lambda table: table.rename(columns=lambda name: name.replace("f", "gene")),
    "new rows' labels swapped": lambda table: flipped(table, table.index[-10:]),
    "new rows x1000": lambda table: scaled(table, 1000, rows=table.index[-10:]),
    "one feature x2": lambda table: scaled(table, 2, columns="f00"),
    "ids renumbered, labels swapped": lambda table: renumbered(flipped(table, table.index)),
    "rows slipped by one": lambda table: table.assign(label=np.roll(table["label"], 1)),
}


def write_files(folder, table, **settings):
    """Gives the study. Columns that begin with `b` make a second layer, and `set` is the split."""
    folder.mkdir(parents=True, exist_ok=True)
    sheet, second = table.filter(["label", "set"]), table.filter(regex="^b")
    sheet.to_csv(folder / "samples.csv")
    layers = {}
    for name, values in [("a", table.drop(columns=[*sheet, *second])), ("b", second)]:
        if values.shape[1]:
            values.to_csv(folder / f"{name}.csv")
            layers[name] = {"kind": "table", "path": str(folder / f"{name}.csv")}
    samples = {"path": str(folder / "samples.csv"), "id": "sample", "label": "label", "positive": "tumour"}
    split = {"split": "set"} if "set" in sheet else {}
    return {
        "samples": samples | split,
        "layers": layers,
        "models": ["logistic"],
        "tuning": {"trials": 0},
    } | settings


@dataclass(frozen=True)
class Update:
    contender: Contender
    cohort: Cohort

    def without_digests(self):
        return replace(self, contender=replace(self.contender, digests={}))

    def against(self, champion, **others):
        """The findings of the gates that fail."""
        gates = judge(self.contender, champion.contender, self.cohort, **others).gates
        return " ".join(gate.finding for gate in gates if not gate.passed)


def trained(folder, table, *, version=1, model="logistic", feature_set="a", **settings):
    root = folder / mkdtemp(dir=folder)
    models = train(root, write_files(root / "data", table, models=[model], **settings))
    rows, cohort = (
        storage.load(models.parent / "training.zip").predictions,
        load_cohort(models.parent / "cohort"),
    )
    own = rows[(rows["model"] == model) & (rows["feature_set"] == feature_set)]
    classifier = load_model(models / f"{model}.{feature_set}.zip")
    return Update(Contender(version, classifier, own, sample_digests(cohort)), cohort)


def play(folder, tables):
    """Train on each table in turn, and promote what passes. Gives each later one's failed gates."""
    line, failures = [trained(folder, tables[0]).contender], []
    for version, table in enumerate(tables[1:], start=2):
        update = trained(folder, table, version=version)
        gates = judge(update.contender, line[-1], update.cohort, forebears=forebears_in(line)).gates
        failures.append(" ".join(gate.finding for gate in gates if not gate.passed))
        if all_passed(gates):
            line.append(update.contender)
    return failures


def year(*, start=150, **cohort):
    """The first table and 52 more, each with ten new patients; and the mistake, if any, of each week."""
    mistakes = dict(zip(range(4, 53, 5), MISTAKES, strict=True))
    tables = [patients(start + 10 * week, **cohort) for week in range(53)]
    for week, name in mistakes.items():
        tables[week] = MISTAKES[name](tables[week])
    return tables, [mistakes.get(week) for week in range(1, 53)]
