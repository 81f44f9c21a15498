"""scikit-survival's models on saved folds. It is GPL, so this runs alone, in an environment that has it.

Usage: python survival_peers.py FILE.npz MODEL. Prints each sample's risk and the CPU seconds, as JSON.
"""

import json
import sys
import time
import warnings
from itertools import combinations

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.nonparametric import nelson_aalen_estimator


def c_index(target, risks):
    return concordance_index_censored(target["event"], target["time"], risks)[0]


def inner_folds(target, count):
    return StratifiedKFold(count, shuffle=True, random_state=0).split(target, target["event"])


def scaled(values, train):
    return np.nan_to_num(StandardScaler().fit(values[train]).transform(values))


def coxnet(train, target, test, is_clinical):
    """The penalty is tuned along its path on four inner folds. Clinical columns are hardly penalised."""
    settings = {"l1_ratio": 0.1, "penalty_factor": np.where(is_clinical, 0.1, 1.0), "tol": 1e-5}
    whole = CoxnetSurvivalAnalysis(n_alphas=20, alpha_min_ratio=0.02, **settings).fit(train, target)
    scores = np.zeros(len(whole.alphas_))
    for inner, held in inner_folds(target, 4):
        path = CoxnetSurvivalAnalysis(alphas=whole.alphas_, **settings).fit(train[inner], target[inner])
        for step, risk in enumerate((train[held] @ path.coef_).T):
            scores[step] += c_index(target[held], risk)
    return test @ whole.coef_[:, scores.argmax()]


def forest(train, target, test, is_clinical):
    """On the clinical columns and the best markers by log-rank scores, as many as inner folds choose."""

    def risks(rows, new, markers, trees):
        own = target[rows]
        times, hazard = nelson_aalen_estimator(own["event"], own["time"])
        scores = np.abs((own["event"] - hazard[np.searchsorted(times, own["time"])]) @ train[rows])
        kept = np.argsort(np.where(is_clinical, -np.inf, -scores))[: is_clinical.sum() + markers]
        model = RandomSurvivalForest(trees, min_samples_leaf=15, low_memory=True, random_state=0)
        return model.fit(train[rows][:, kept], own).predict(new[:, kept])

    def tried(markers):
        folds = inner_folds(target, 3)
        return sum(c_index(target[held], risks(inner, train[held], markers, 50)) for inner, held in folds)

    return risks(slice(None), test, max([5, 20, 100], key=tried), 300)


def nested(values, target, folds):
    """A study's fits: without each fold and each pair of folds, and on everyone. Gives Coxnet's risks.

    Coxnet tries four penalties. The forest has 100 trees, and its inner risks are those that calibrate it.
    """
    risks, names = {}, np.unique(folds)
    for left_out in (part for size in (0, 1, 2) for part in combinations(names, size)):
        train = ~np.isin(folds, left_out)
        features = scaled(values, train)
        path = CoxnetSurvivalAnalysis(n_alphas=4, alpha_min_ratio=0.1, l1_ratio=0.1, tol=1e-5)
        trees = RandomSurvivalForest(100, min_samples_leaf=10, low_memory=True, random_state=0)
        risks[frozenset(left_out)] = features @ path.fit(features[train], target[train]).coef_
        trees.fit(features[train], target[train]).predict(features[~train if left_out else train])

    def outer(fold):
        scores = [
            [c_index(target[folds == one], step[folds == one]) for step in risks[frozenset({fold, one})].T]
            for one in names[names != fold]
        ]
        return risks[frozenset({fold})][:, np.sum(scores, axis=0).argmax()]

    return np.choose(folds, [outer(fold) for fold in names])


def cross_validated(model, values, target, folds, is_clinical):
    risks = np.zeros(len(folds))
    for held in (folds == fold for fold in np.unique(folds)):
        features = scaled(values, ~held)
        risks[held] = model(features[~held], target[~held], features[held], is_clinical)
    return risks


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    saved, name = np.load(sys.argv[1]), sys.argv[2]
    data, start = [saved[key] for key in ("values", "target", "folds")], time.process_time()
    if name == "nested":
        found = nested(*data)
    else:
        found = cross_validated({"coxnet": coxnet, "forest": forest}[name], *data, saved["is_clinical"])
    print(json.dumps({"risks": found.tolist(), "seconds": time.process_time() - start}))
