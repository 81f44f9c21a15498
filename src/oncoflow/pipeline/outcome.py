"""What a study's last run came to, for the terminal and for Prefect's UI."""

import json
from dataclasses import dataclass
from typing import Self

from oncoflow.pipeline.workspace import Workspace

COLUMNS = ("Model", "Feature set", "AUC", "95% interval", "Accuracy", "Balanced")


@dataclass(frozen=True)
class Outcome:
    """`rows` is the leaderboard as text. `decided` says that the version has been before the gates."""

    study: str
    rows: list[tuple[str, ...]]
    verdict: str
    warnings: list[str]
    experiment_id: str
    run_id: str
    version: int
    decided: bool

    @classmethod
    def of(cls, workspace: Workspace, study: str) -> Self:
        summary = json.loads((workspace.stages(study) / "summary" / "summary.json").read_text())
        registered = json.loads((workspace.private / "registered" / f"{study}.json").read_text())
        rows = [
            leaderboard_row(row["model"], row["feature_set"], row["metrics"]) for row in summary["candidates"]
        ]
        auc, low, high = (summary["metrics"][f"corrected_auc{end}"] for end in ("", "_low", "_high"))
        verdict = (
            f"{rows[0][0]} on {rows[0][1]} is version {registered['version']}, the challenger. "
            f"Corrected for having been picked, its AUC is {auc:.3f} ({low:.3f} to {high:.3f})."
        )
        return cls(
            study, rows, " ".join([verdict, *summary["on_test_split"]]), summary["warnings"], **registered
        )


def leaderboard_row(model: str, feature_set: str, metrics: dict[str, float]) -> tuple[str, ...]:
    auc, low, high, accuracy, balanced = (
        f"{metrics.get(key, float('nan')):.3f}"
        for key in ("auc", "auc_low", "auc_high", "accuracy", "balanced_accuracy")
    )
    return model, feature_set, auc, f"{low}-{high}", accuracy, balanced
