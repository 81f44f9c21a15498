"""The whole audit of a study."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from oncoflow.audit.cohort import audit_cohort
from oncoflow.audit.findings import Finding, plain_name
from oncoflow.audit.folds import audit_folds
from oncoflow.audit.predictions import audit_predictions
from oncoflow.cohort import Cohort
from oncoflow.config.study import Study
from oncoflow.errors import some
from oncoflow.statistics.folds import Fold
from oncoflow.statistics.leaderboard import Leaderboard

# The check for features that were picked on the same samples, before the folds were made.
PRESELECTED = "preselected"


def audit_study(
    study: Study,
    cohort: Cohort,
    folds: list[Fold],
    *,
    seed: int,
    leaderboard: Leaderboard | None = None,
    further: Iterable[Finding] = (),
) -> list[Finding]:
    """Every finding, warnings first. Without a `leaderboard`, those that need no training."""
    findings = [
        *audit_cohort(cohort, seed=seed, evaluation=study.evaluation),
        *audit_folds(cohort, folds),
        *cohort.design.outcome.audit(cohort, leaderboard.own if leaderboard else {}),
        *(audit_predictions(leaderboard, cohort.design) if leaderboard else []),
        *further,
    ]
    return sorted(_accepting(findings, study.audit.accept), key=lambda finding: finding.level != "warning")


def _accepting(findings: list[Finding], accepted: dict[str, str]) -> Iterator[Finding]:
    """Each warning with its name, or as a note if the user has accepted it."""
    reasons = {plain_name(name): reason for name, reason in accepted.items()}
    for finding in findings:
        if finding.level != "warning":
            yield finding
        elif finding.name in reasons:
            reason = f" ({reasons[finding.name].rstrip('.')})" if reasons[finding.name] else ""
            message = f"The warning {finding.name} was accepted in audit.accept{reason}. {finding.message}"
            yield replace(finding, level="note", message=message)
        else:
            yield replace(finding, message=f"{finding.message} (Its name for audit.accept: {finding.name})")
    raised = {finding.name for finding in findings if finding.level == "warning"}
    if idle := [name for name in accepted if plain_name(name) not in raised]:
        yield Finding(
            "accepted", "note", f"audit.accept lists {some(idle, 10)}, but no warning here is so named."
        )
