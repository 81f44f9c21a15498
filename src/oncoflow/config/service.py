"""The sections that say how a study's model is kept in service."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from oncoflow.config.types import Text
from oncoflow.settings import Settings

_Prevalence = Annotated[float, Field(gt=0, lt=1)]


class Promotion(Settings):
    automatic: bool = False
    # Of the metric that ranks the models: the AUC, or for survival the C-index.
    min_auc_low: float = Field(default=0.55, ge=0, le=1)
    clean_audit: bool = True
    tolerance: float = Field(default=0.0, ge=0, le=1)


class Scoring(Settings):
    min_coverage: float = Field(default=0.7, gt=0, le=1)
    # Among the patients to be scored: of the positive class, or by class.
    prevalence: _Prevalence | dict[Text, _Prevalence] | None = None
    inbox: Path | None = None
    schedule: str = "*/10 * * * *"
