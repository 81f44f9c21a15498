"""What a study's last run came to, for the terminal and for Prefect's UI."""

import json
from dataclasses import dataclass
from typing import Self

from oncoflow.config.panel import PANEL
from oncoflow.pipeline.run_record import RunRecord
from oncoflow.pipeline.workspace import Workspace


@dataclass(frozen=True)
class FinishedRun:
    """`rows` is the leaderboard as text, under `columns`."""

    study: str
    metric: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]
    verdict: str
    warnings: list[str]
    experiment_id: str
    run_id: str
    version: int

    @classmethod
    def of(cls, workspace: Workspace, study: str) -> Self:
        record = RunRecord.read(workspace.stages(study))
        registered = json.loads((workspace.private / "registered" / f"{study}.json").read_text())
        rows = [
            leaderboard_row(row.model, row.feature_set, row.metrics, record.shown)
            for row in record.candidates
        ]
        metric, name = next(iter(record.shown.items()))
        score, low, high = (record.metrics[f"corrected_{metric}{end}"] for end in ("", "_low", "_high"))
        basis = "Cross-validated" if rows[0][0] == PANEL else "Corrected for having been picked"
        verdict = (
            f"{rows[0][0]} on {rows[0][1]} is version {registered['version']}, the challenger. "
            f"{basis}, its {name} is {score:.3f} ({low:.3f} to {high:.3f})."
        )
        verdict = " ".join([verdict, *record.on_test_split])
        return cls(
            study, metric, leaderboard_columns(record.shown), rows, verdict, record.warnings, **registered
        )


def leaderboard_columns(shown: dict[str, str]) -> tuple[str, ...]:
    first, *others = shown.values()
    return "Model", "Feature set", first, "95% interval", *others


def leaderboard_row(
    model: str, feature_set: str, metrics: dict[str, float], shown: dict[str, str]
) -> tuple[str, ...]:
    first, *others = shown
    score, low, high, *rest = (
        f"{metrics.get(key, float('nan')):.3f}" for key in (first, f"{first}_low", f"{first}_high", *others)
    )
    return model, feature_set, score, f"{low}-{high}", *rest
