"""The whole audit of a study."""

import pandas as pd

from oncoflow.audit.cohort import audit_cohort
from oncoflow.audit.findings import Finding
from oncoflow.audit.predictions import audit_predictions
from oncoflow.cohort import Cohort
from oncoflow.study import Study


def audit_study(
    study: Study, cohort: Cohort, *, seed: int, predictions: pd.DataFrame | None = None
) -> list[Finding]:
    """Every finding, warnings first. Without `predictions`, those that need no training."""
    findings = audit_cohort(cohort, seed=seed)
    if predictions is not None:
        findings += audit_predictions(predictions, cohort)
    return sorted(findings, key=lambda finding: finding.level != "warning")
