"""The lung model in its second cohort, adapted on 20 of that cohort's controls and judged on the rest."""

import logging
import warnings

import pandas as pd

import oncoflow
from benchmarks.harness import example_study, real_data
from benchmarks.holdout import print_table

_CONTROLS, _DRAWS = 20, 20


def main() -> None:
    warnings.simplefilter("ignore", oncoflow.DataWarning)
    logging.disable(logging.WARNING)
    folder = real_data() / "nmr" / "lung_gcms"
    sheet = pd.read_csv(folder / "sample_factors_test.txt", sep="\t", index_col="Sample_name")
    is_control = sheet.loc[sheet["Organ"] == "Serum", "Health_State"] == "Healthy"
    values = oncoflow.read_layer(folder / "sample_metabolites_test.txt", kind="table", samples=sheet.index)
    study = example_study("lung_gcms", "lung_gcms").model_dump(include={"samples", "layers"})
    study |= {"models": ["logistic"], "tuning": {"trials": 0}}
    rows = []
    for asked in 0.8, 0.9:
        evaluation = {"folds": 2, "threshold": {"specificity": asked}}
        model = oncoflow.fit_study(study | {"evaluation": evaluation}, workers=1, progress=False).model
        healthy, cancer = model.decision.classes
        for draw in range(_DRAWS):
            known = is_control[is_control].sample(_CONTROLS, random_state=draw).index
            local = model.adapt({"gcms": values.loc[known]}, labels=dict.fromkeys(known, healthy))
            rest = is_control.drop(known)
            scores = local.predict({"gcms": values.loc[rest.index]}).set_index("sample")
            rows.append(
                {
                    "asked": asked,
                    "specificity": (scores["predicted"][rest] == healthy).mean(),
                    "sensitivity": (scores["predicted"][~rest] == cancer).mean(),
                    "ok": (scores["status"] == "ok").mean(),
                }
            )
    print_table(pd.DataFrame(rows).groupby("asked").mean().rename(str).map("{:.3f}".format))


if __name__ == "__main__":
    main()
