"""The sections that say how a study's model is kept in service."""

from pathlib import Path

from pydantic import Field

from oncoflow.settings import Settings


class Promotion(Settings):
    automatic: bool = False
    min_auc_low: float = Field(default=0.55, ge=0, le=1)
    clean_audit: bool = True
    tolerance: float = Field(default=0.0, ge=0, le=1)


class Scoring(Settings):
    min_coverage: float = Field(default=0.7, gt=0, le=1)
    inbox: Path | None = None
    schedule: str = "*/10 * * * *"
