"""Which topics of TRIPOD+AI and DOME the report speaks to, and which only the authors can."""

from collections.abc import Iterator

import pandas as pd

from oncoflow.panels import Panel
from oncoflow.report.subject import Subject

_NOT_HERE = "Not in this report"


def checklists(subject: Subject) -> Iterator[Panel]:
    by_batch = "Subgroups" if subject.cohort.batches is not None else _NOT_HERE
    by_covariate = "Subgroups" if subject.cohort.design.covariates.shape[1] else _NOT_HERE
    split = "Cohort; Leaderboard" if subject.tested else _NOT_HERE
    tripod = [
        ("Title, abstract, background and objectives", _NOT_HERE, "All"),
        ("Data sources, setting, eligibility, outcome assessment", _NOT_HERE, "All"),
        ("Data preparation, predictors, missing data", "Methods; Audit", "Laboratory methods and blinding"),
        (
            "Study size, flow and characteristics",
            "Cohort; Audit; Study size",
            "Why this size; who was excluded beforehand",
        ),
        ("Splits, tuning and internal validation", "Methods; Tuning; Cohort", ""),
        ("Variation between centres or batches", by_batch, "Which centres took part"),
        (
            "Discrimination, calibration and clinical utility",
            "Leaderboard; Curves",
            "Thresholds that matter in care",
        ),
        ("Class imbalance and recalibration", "Methods", "Prevalence where the model would be used"),
        ("Fairness and subgroups", by_covariate, "Which groups matter, and why"),
        ("Model output and threshold", "Methods", ""),
        ("Development against evaluation data", split, "Whether the evaluation data are external"),
        ("Model updating", _NOT_HERE, "The registry's version history, if the model was updated"),
        ("Availability of data, code and model", "Provenance", "Where they are deposited"),
        ("Poor or absent input in use", _NOT_HERE, "The study's scoring rules, and who uses the model"),
        ("Ethics, funding, conflicts, registration, patient involvement", _NOT_HERE, "All"),
        ("Interpretation and limitations", "Verdict; Audit", "The discussion"),
    ]
    dome = [
        ("Data: class counts and split sizes", "Cohort", "The source of the data"),
        ("Data: independence of the splits", "Methods; Audit", "Relatives, or one patient under two ids"),
        (
            "Optimisation: selection on training data only",
            "Methods",
            "Any selection before the data came here",
        ),
        ("Optimisation: stacking, overfitting, configuration", "Methods; Tuning", "Releasing params.yaml"),
        ("Model: interpretability", "Markers", ""),
        ("Model: availability and running cost", _NOT_HERE, "All"),
        ("Evaluation: baselines, intervals and tests", "Leaderboard; Comparisons", "Published rivals"),
        ("Evaluation: raw files", "predictions.csv, beside this report", "Releasing them"),
    ]
    columns = ["Topic", "Where it is answered", "Left to the authors"]
    caption = "A guide for filling in the official checklist, by topic. It is no claim of compliance."
    yield Panel("tripod", "TRIPOD+AI", caption, pd.DataFrame(tripod, columns=columns))
    yield Panel("dome", "DOME", caption, pd.DataFrame(dome, columns=columns))
