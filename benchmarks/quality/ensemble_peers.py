"""AutoGluon on one saved fold, in an environment that has `autogluon.tabular[lightgbm,xgboost,catboost]`.

Usage: python ensemble_peers.py FILE.npz. Prints the test samples' scores and the CPU seconds, as JSON.
"""

import json
import sys
import time
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

_SECONDS = 25

if __name__ == "__main__":
    # Its time limit then counts CPU seconds, and a busy machine does not cut its search short.
    began = time.time()
    time.time = lambda: began + time.process_time()
    from autogluon.tabular import TabularPredictor

    saved = np.load(sys.argv[1])
    train, test = (pd.DataFrame(saved[part]).add_prefix("f") for part in ("train", "test"))
    with TemporaryDirectory() as folder:
        start = time.process_time()
        predictor = TabularPredictor("case", eval_metric="roc_auc", path=folder, verbosity=0).fit(
            train.assign(case=saved["cases"].astype(int)),
            time_limit=_SECONDS,
            num_cpus=1,
            excluded_model_types=["NN_TORCH", "FASTAI"],
        )
        scores = predictor.predict_proba(test)[1]
        print(json.dumps({"scores": scores.tolist(), "seconds": time.process_time() - start}))
