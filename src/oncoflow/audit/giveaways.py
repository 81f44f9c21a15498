"""Single features, and patterns of gaps, that give the label away while the rest of their layer does not."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from oncoflow.audit.findings import Finding, Level
from oncoflow.audit.sketch import sketch_of
from oncoflow.cohort import Cohort
from oncoflow.errors import some
from oncoflow.models.resampling import dealt_folds
from oncoflow.statistics.metrics import class_auc

_GIVEAWAY_AUC = 0.98
# A yes-or-no column reaches this by agreeing with the label in 19 samples of 20.
_GIVEAWAY_AUC_OF_FLAGS = 0.95
# More than a few features as strong as this are a signature, such as any tumour has against normal tissue.
_STRONG_AUC, _MOST_STRONG = 0.9, 4
# Clinical columns come in sets, and have one value for all controls, so more of those are allowed for.
_MOST_WITH_FLAT = 12
_INFORMATIVE_AUC = 0.8
_CHANCE = 0.01
# The samples of each class that are screened, at least and at most, and of all classes together.
_SCREENED, _ALL_SCREENED = (6, 16), 160
_SCREENED_FEATURES = 500
_BLOCK = 8192
_SAMPLED, _MOST_COPIED = 5000, 30_000
_FOLDS, _FEATURES_IN_A_FOLD = 5, 20
_GAP_COUNT = "the number of gaps in a sample"


def giveaways(cohort: Cohort, *, seed: int) -> Iterator[Finding]:
    """Judged on the training samples, of which a patient gives one to each class."""
    design = cohort.design.of(cohort.training)
    for name, layer in cohort.layers.items():
        units = pd.DataFrame({"patient": design.patients, "label": design.labels})
        units = units[units.index.isin(layer.values.index)].drop_duplicates()
        if units["label"].nunique() > 1:
            yield from _in_layer(name, layer.values, units, seed)


def _in_layer(name: str, values: pd.DataFrame, units: pd.DataFrame, seed: int) -> Iterator[Finding]:
    labels, rows = units["label"].cat.remove_unused_categories(), values.index.get_indexer(units.index)
    # Of two classes, each tells the same story.
    classes = labels.cat.categories[-1:] if len(labels.cat.categories) == 2 else labels.cat.categories
    members = pd.get_dummies(labels)[classes]
    tests = values.shape[1] * len(classes)
    if len(classes) > 2:
        # Most classes show their signature in a sample of the layer, and need no search.
        sampled = values.to_numpy()[:, :: 1 + values.shape[1] // _SAMPLED][rows]
        members = _without_signature(members, sampled, sampled.shape[1])
    if members.empty:
        return
    promising = _promising(values, rows, labels, members)
    if len(classes) > 2 and (members := _without_signature(members, promising, values.shape[1])).empty:
        return
    by_value = _strong(promising, members, tests)
    by_gaps = _strong(_gaps(values, rows, members), members, tests + 1)
    found: dict[str, Finding] = {}
    for label, is_case in members.items():
        strong, gapped = (table[table["label"] == label] for table in (by_value, by_gaps))
        lone, telling = strong[strong["gives_away"]], gapped[gapped["gives_away"]]
        is_signature = (~strong["is_flat"]).sum() > _MOST_STRONG or len(strong) > _MOST_WITH_FLAT
        if is_signature or not (len(lone) or len(telling)):
            continue
        columns = np.flatnonzero(~values.columns.isin([*strong.index, *gapped.index]))
        others = pd.DataFrame(values.to_numpy()[np.ix_(rows, columns[:: 1 + len(columns) // _MOST_COPIED])])
        rest = _joint_auc(others, is_case.to_numpy(), pd.factorize(units["patient"])[0], seed)
        # In a small cohort, noise often reaches a high AUC: its spread is about 1.5 times this error.
        is_supported = rest >= np.clip(0.5 + 4 * _auc_error(is_case), _INFORMATIVE_AUC, 0.95)
        against = f"tells {label!r} from the other samples"
        context = "" if np.isnan(rest) else f", while the rest of the layer reaches {rest:.2f}"
        level: Level = "note" if is_supported else "warning"
        for feature, auc in lone["auc"].items():
            message = (
                f"In layer {name!r}, {feature!r} alone {against} with an AUC of {auc:.2f}{context}. It may "
                "be a true marker; if it was recorded because of the diagnosis, list it under `ignore`."
            )
            found.setdefault(f"value {feature}", Finding("giveaway", level, message, f"{name}.{feature}"))
        if len(telling):
            features = telling.index.drop(_GAP_COUNT, errors="ignore")
            pattern = f"the pattern of gaps in {some(features, 10)}" if len(features) else _GAP_COUNT
            message = (
                f"In layer {name!r}, {pattern} {against} with an AUC of {telling['auc'].max():.2f}{context}. "
                "A model may learn what was measured instead of the disease. List features that only some "
                "classes have under `ignore`."
            )
            found.setdefault(f"gaps {level}", Finding("gaps", level, message, name))
    yield from found.values()


def _auc_error(members: pd.Series | pd.DataFrame) -> Any:
    """The standard error of each class's AUC, for a feature that is noise."""
    return np.sqrt((len(members) + 1) / (12 * members.sum() * (~members).sum()))


def _without_signature(members: pd.DataFrame, features: ArrayLike, searched: int) -> pd.DataFrame:
    """The classes with not many more strong features than chance would give among so many `searched`.

    A small class among many may have hundreds, of which only a few are certain on their own.
    """
    strong = np.abs(_aucs(np.asarray(features), members.to_numpy())[0] - 0.5) >= _STRONG_AUC - 0.5
    by_chance = 2 * stats.norm.sf((_STRONG_AUC - 0.5) / _auc_error(members)) * searched
    return members.loc[:, strong.sum(axis=1) <= _MOST_WITH_FLAT + 3 * by_chance]


def _aucs(cells: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Classes x features: each class's AUC against the rest, gaps aside. Also the ranks, with 0 for a gap."""
    ranks = np.nan_to_num(stats.rankdata(cells, axis=0, nan_policy="omit"))
    cases = members.T.astype(float) @ (ranks > 0)
    pairs = cases * ((ranks > 0).sum(axis=0) - cases)
    won = members.T @ ranks - cases * (cases + 1) / 2
    return np.divide(won, pairs, out=np.full(pairs.shape, 0.5), where=pairs > 0), ranks


def _promising(
    values: pd.DataFrame, rows: np.ndarray, labels: pd.Series, members: pd.DataFrame
) -> pd.DataFrame:
    """The features that do best on a few samples of each class and of the rest, which spares ranking all."""
    cells, columns = values.to_numpy(), np.arange(values.shape[1])
    if len(columns) > _SCREENED_FEATURES * members.shape[1]:
        sides = labels.cat.codes.where(members.any(axis=1), -1)
        few = (
            sides.groupby(sides).cumcount() < np.clip(_ALL_SCREENED // members.shape[1], *_SCREENED)
        ).to_numpy()
        blocks = (cells[rows[few], start : start + _BLOCK] for start in columns[::_BLOCK])
        aucs = np.hstack([_aucs(block, members.to_numpy()[few])[0] for block in blocks])
        columns = np.unique(np.argsort(-np.abs(aucs - 0.5), axis=1, kind="stable")[:, :_SCREENED_FEATURES])
    return pd.DataFrame(cells[np.ix_(rows, columns)], columns=values.columns[columns])


def _gaps(values: pd.DataFrame, rows: np.ndarray, members: pd.DataFrame) -> pd.DataFrame:
    """Where the gaps are, for the features whose gaps could matter, and how many each sample has."""
    cells, counts, parts = values.to_numpy(), np.zeros(len(rows)), []
    contrasts = (members / members.sum() - ~members / (~members).sum()).to_numpy(np.float32).T
    for start in range(0, values.shape[1], _BLOCK):
        gaps = np.isnan(cells[rows, start : start + _BLOCK])
        counts += gaps.sum(axis=1)
        columns = np.flatnonzero((np.abs(contrasts @ gaps) >= 2 * _STRONG_AUC - 1).any(axis=0))
        parts.append(pd.DataFrame(gaps[:, columns], columns=values.columns[start + columns]))
    return pd.concat(parts, axis=1).assign(**{_GAP_COUNT: counts}).astype(np.float32)


def _strong(features: pd.DataFrame, members: pd.DataFrame, tests: int) -> pd.DataFrame:
    """By feature: each `label` that it marks beyond chance, the `auc`, whether it `gives_away` that
    label, and whether it `is_flat`, having one value on either side.
    """
    aucs, ranks = _aucs(features.to_numpy(), members.to_numpy())
    found = []
    for position, label in enumerate(members):
        columns = np.flatnonzero(np.abs(aucs[position] - 0.5) >= _STRONG_AUC - 0.5)
        auc, own, is_case = aucs[position, columns], ranks[:, columns], members[[label]].to_numpy()
        seen, cases = (own > 0).sum(axis=0), ((own > 0) & is_case).sum(axis=0)
        # Fisher's exact test, of the cut that calls as many samples as there are cases.
        called = (own > 0) & (np.where(auc > 0.5, seen + 1 - own, own) <= cases + 0.5)
        p_values = 2 * stats.hypergeom.sf((called & is_case).sum(axis=0) - 1, seen, cases, called.sum(axis=0))
        sure = (p_values * tests < _CHANCE) & (2 * seen >= len(members))
        columns, auc, own = columns[sure], auc[sure], own[:, sure]
        levels = pd.DataFrame(own).where(own > 0)
        is_flat = (levels.groupby(is_case[:, 0]).nunique().min() == 1).to_numpy()
        auc = np.maximum(auc, 1 - auc)
        needed = np.where(levels.nunique() == 2, _GIVEAWAY_AUC_OF_FLAGS, _GIVEAWAY_AUC)
        table = pd.DataFrame(
            {"label": label, "auc": auc, "gives_away": auc >= needed - 1e-9, "is_flat": is_flat},
            features.columns[columns],
        )
        found.append(table)
    return pd.concat(found)


def _joint_auc(values: pd.DataFrame, is_case: np.ndarray, patients: np.ndarray, seed: int) -> float:
    """The cross-validated AUC of a nearest centroid, on the features that differ most in each fold."""
    if values.empty:
        return np.nan
    ranks = sketch_of(values).ranks
    folds = dealt_folds(is_case.astype(int), patients, _FOLDS, np.random.default_rng(seed))
    scores = np.zeros(len(ranks))
    for fold in np.unique(folds):
        held = folds == fold
        weights = (is_case[~held] - is_case[~held].mean()) @ ranks[~held]
        best = np.argsort(-np.abs(weights))[:_FEATURES_IN_A_FOLD]
        scores[held] = ranks[np.ix_(held, best)] @ weights[best]
    return class_auc(is_case, scores).value
