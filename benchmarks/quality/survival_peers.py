"""scikit-survival's models on saved folds. It is GPL, so this runs alone, in an environment that has it.

Usage: python survival_peers.py FILE.npz MODEL. Prints each sample's risk and the CPU seconds, as JSON.
"""

import json
import sys
import time
import warnings

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.metrics import concordance_index_censored


def coxnet(train, target, test, is_clinical):
    """The penalty is tuned along its path on four inner folds. Clinical columns are hardly penalised."""
    settings = {"l1_ratio": 0.1, "penalty_factor": np.where(is_clinical, 0.1, 1.0), "tol": 1e-5}
    whole = CoxnetSurvivalAnalysis(n_alphas=20, alpha_min_ratio=0.02, **settings).fit(train, target)
    scores = np.zeros(len(whole.alphas_))
    for inner, held in StratifiedKFold(4, shuffle=True, random_state=0).split(train, target["event"]):
        path = CoxnetSurvivalAnalysis(alphas=whole.alphas_, **settings).fit(train[inner], target[inner])
        for step, risk in enumerate((train[held] @ path.coef_).T):
            scores[step] += concordance_index_censored(target["event"][held], target["time"][held], risk)[0]
    return test @ whole.coef_[:, scores.argmax()]


def forest(train, target, test, is_clinical):
    model = RandomSurvivalForest(100, min_samples_leaf=15, low_memory=True, random_state=0)
    return model.fit(train, target).predict(test)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    saved, model = np.load(sys.argv[1]), {"coxnet": coxnet, "forest": forest}[sys.argv[2]]
    values, target, folds = saved["values"], saved["target"], saved["folds"]
    risks, start = np.zeros(len(folds)), time.process_time()
    for held in (folds == fold for fold in np.unique(folds[folds >= 0])):
        scaled = np.nan_to_num(StandardScaler().fit(values[~held]).transform(values))
        risks[held] = model(scaled[~held], target[~held], scaled[held], saved["is_clinical"])
    print(json.dumps({"risks": risks.tolist(), "seconds": time.process_time() - start}))
