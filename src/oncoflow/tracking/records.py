"""What is logged of a candidate. Importing this loads no MLflow."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    # A metric that a study cannot give is NaN.
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants", defer_build=True)


class CandidateRecord(Record):
    """One row of the leaderboard. `losses` is the final search's loss by trial, for each view."""

    model: str
    feature_set: str
    parameters: dict[str, str]
    metrics: dict[str, float]
    losses: dict[str, list[float]]
