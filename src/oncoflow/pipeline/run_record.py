"""What the evaluate stage leaves for the register stage, which therefore loads none of the science."""

from pathlib import Path
from typing import Self

from pydantic import Field

from oncoflow.tracking.records import CandidateRecord, Record


class RunRecord(Record):
    """`shown` names the metrics for the terminal, the ranking one first. `candidates` are best first."""

    shown: dict[str, str]
    metrics: dict[str, float]
    on_test_split: list[str]
    warnings: list[str]
    samples: int
    candidates: list[CandidateRecord]
    # What is predicted, as MLflow's parameters: the classes, or the horizons.
    predicted: dict[str, str] = Field(default_factory=dict)

    def write(self, stages: Path) -> None:
        (stages / "summary" / "summary.json").write_text(self.model_dump_json(), "utf-8")

    @classmethod
    def read(cls, stages: Path) -> Self:
        return cls.model_validate_json((stages / "summary" / "summary.json").read_bytes())
