"""A simulated cohort that recruits and is followed as the months pass, and the mistakes in its files."""

import numpy as np
import pandas as pd

from oncoflow.pipeline.digests import sample_digests
from oncoflow.service.contenders import Contender
from tests.pipeline.updates import Update, scaled
from tests.survival.cohorts import cohort_of, fitted, table

OUTCOME, HORIZONS = ["months", "vital_status"], [12, 36]


def patients(count, *, later=0, seed=0, effect=0.5):
    """The first patients of an endless cohort, some months `later`. Three of 12 features matter."""
    draws = np.random.default_rng(seed).normal(size=(count, 13))
    chances = np.random.default_rng([seed, 1]).uniform(size=(count, 2))
    values = 10 + draws[:, :12] + 0.4 * draws[:, [12]]
    death = -50 * np.log(chances[:, 0]) / np.exp(effect * (values[:, :3] - 10).sum(axis=1))
    last_seen = 6 + 74 * chances[:, 1] + later
    ids = pd.Index([f"s{number:04}" for number in range(count)], name="sample")
    rows = pd.DataFrame(values, ids, [f"f{number:02}" for number in range(12)]).round(4)
    status = np.where(death <= last_seen, "Dead", "Alive")
    return rows.assign(months=np.minimum(death, last_seen).round(1), vital_status=status)


def reversed_events(rows, which=slice(None)):
    other = rows["vital_status"][which].map({"Dead": "Alive", "Alive": "Dead"})
    return rows.assign(vital_status=other.combine_first(rows["vital_status"]))


def shuffled(rows, columns, which=slice(None)):
    rows = rows.copy()
    rows.loc[rows.index[which], columns] = rows[columns][which].sample(frac=1, random_state=0).to_numpy()
    return rows


def in_days(rows, which):
    return scaled(rows, 30.4, rows=rows.index[which], columns="months")


# For a cohort whose last 60 patients are new.
MISTAKES = {
    "events reversed": reversed_events,
    "a fifth of the events reversed": lambda rows: reversed_events(rows, slice(None, None, 5)),
    "times shuffled": lambda rows: shuffled(rows, ["months"]),
    "rows slipped by one": lambda rows: rows.assign(**{name: np.roll(rows[name], 1) for name in OUTCOME}),
    "times in weeks": lambda rows: scaled(rows, 4.35, columns="months"),
    "censored times in days": lambda rows: in_days(rows, rows["vital_status"] == "Alive"),
    "everyone dead": lambda rows: rows.assign(vital_status="Dead"),
    "file cut short": lambda rows: rows[:40],
    "units x1000": lambda rows: scaled(rows, 1000),
    "features renamed": lambda rows: rows.rename(columns=lambda name: name.replace("f", "gene")),
    "new rows reversed": lambda rows: reversed_events(rows, slice(-60, None)),
    "new rows in days": lambda rows: in_days(rows, slice(-60, None)),
    "new rows in years": lambda rows: scaled(rows, 1 / 12, rows=rows.index[-60:], columns="months"),
    "new rows shuffled": lambda rows: shuffled(rows, OUTCOME, slice(-60, None)),
}


def trained(rows, *, model="cox", samples=(), **settings):
    values = rows.filter(regex=r"\d$")
    sheet = rows.drop(columns=values.columns)
    samples = {"horizons": HORIZONS, **({"split": "set"} if "set" in rows else {}), **dict(samples)}
    result = fitted(sheet, table(values), samples, models=[model], evaluation={"repeats": 1}, **settings)
    cohort, predictions = cohort_of(sheet, values, **samples), result.predictions
    own = predictions[predictions["model"] == model]
    return Update(Contender(1, result.model, own, sample_digests(cohort)), cohort)
