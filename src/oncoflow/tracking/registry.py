"""A study's registered model: its versions, and the `challenger` and `champion` aliases."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import mlflow
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion, RegisteredModel

from oncoflow.errors import InputError
from oncoflow.tracking.runs import PARENT, RECIPE, best_child
from oncoflow.tracking.store import Store

if TYPE_CHECKING:
    from oncoflow.scoring.classifier import CohortClassifier

CHALLENGER, CHAMPION = "challenger", "champion"
_LINEAGE = "champions"
_INHERITED_TAGS = ("model", "feature_set", "model_hash", "data_hash", "audit_warnings")


class Registry:
    """The aliases are always read afresh, so one that was moved in the MLflow UI is honoured."""

    def __init__(self, store: Store, study: str) -> None:
        self.store, self.client, self.study = store, store.client, study

    def register(self, parent: Run) -> ModelVersion:
        """Point `challenger` at this run's best model, as a new version unless it has one."""
        if self._model() is None:
            self.client.create_registered_model(self.study)
        child = best_child(self.store, parent)
        known = self.client.search_model_versions(f"name = '{self.study}' and run_id = '{child.info.run_id}'")
        if known:
            version = known[0]
        else:
            model_id = self.client.get_run(child.info.run_id).outputs.model_outputs[0].model_id
            tags = {key: child.data.tags[key] for key in _INHERITED_TAGS}
            tags |= {key: f"{parent.data.metrics[key]:.4f}" for key in ("corrected_auc", "corrected_auc_low")}
            version = self.client.create_model_version(
                self.study, f"models:/{model_id}", run_id=child.info.run_id, tags=tags, model_id=model_id
            )
        self.client.set_registered_model_alias(self.study, CHALLENGER, version.version)
        return version

    def aliases(self) -> dict[str, int]:
        model = self._model()
        return {} if model is None else {alias: int(number) for alias, number in model.aliases.items()}

    def versions(self) -> dict[int, ModelVersion]:
        if self._model() is None:
            return {}
        return {
            int(found.version): found for found in self.client.search_model_versions(f"name = '{self.study}'")
        }

    def version(self, which: str | int) -> ModelVersion:
        """A version by alias or number."""
        number = self.aliases().get(which) if isinstance(which, str) else which
        if number is None:
            remedy = "promote" if which == CHAMPION and CHALLENGER in self.aliases() else "run"
            raise InputError(
                f"Study {self.study!r} has no {which} yet. Run `oncoflow {remedy} {self.study}`."
            )
        versions = self.versions()
        if number not in versions:
            raise InputError(f"Study {self.study!r} has no version {number}. `oncoflow compare` lists them.")
        return versions[number]

    def origin(self, version: ModelVersion) -> tuple[Run, Run]:
        """The candidate's run and its study's. A version registered in the UI has these, but no tags."""
        child = self.client.get_run(version.run_id) if version.run_id else None
        if child is None or child.data.tags.get("role") != "candidate":
            raise InputError(
                f"Version {version.version} of {self.study!r} does not come from a run of oncoflow."
            )
        return child, self.client.get_run(child.data.tags[PARENT])

    def classifier(self, version: ModelVersion) -> "CohortClassifier":
        from oncoflow.scoring.classifier import load_classifier

        with TemporaryDirectory() as scratch:
            folder = mlflow.artifacts.download_artifacts(self.uri(version), dst_path=scratch)
            return load_classifier(next(Path(folder).glob("data/*.zip")))

    def uri(self, version: ModelVersion) -> str:
        return f"models:/{self.study}/{version.version}"

    def record(self, version: ModelVersion, decision: str, reasons: list[str]) -> None:
        for key, value in [("promotion_reasons", " ".join(reasons)[:5000]), ("promotion", decision)]:
            self.client.set_model_version_tag(self.study, version.version, key, value)

    def crown(self, version: ModelVersion) -> None:
        number = int(version.version)
        self._set_lineage([*(past for past in self._lineage() if past != number), number])

    def roll_back(self) -> tuple[int, int]:
        """Make the champion before the present one champion again. Gives both their numbers."""
        present, lineage = self.version(CHAMPION), self._lineage()
        if len(lineage) < 2:
            raise InputError(
                f"Version {present.version} is the first champion of {self.study!r}: none came before."
            )
        self._set_lineage(lineage[:-1])
        self.record(present, "rolled back", [f"Version {lineage[-2]} was restored."])
        return lineage[-1], lineage[-2]

    def _model(self) -> RegisteredModel | None:
        try:
            return self.client.get_registered_model(self.study)
        except mlflow.MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None

    def _lineage(self) -> list[int]:
        """The champions so far that still exist, ending with the present one, whoever crowned it."""
        model, present = self._model(), self.aliases().get(CHAMPION)
        existing = self.versions().keys() - {present}
        past = (
            [number for number in json.loads(model.tags.get(_LINEAGE, "[]")) if number in existing]
            if model
            else []
        )
        return past if present is None else [*past, present]

    def _set_lineage(self, lineage: list[int]) -> None:
        self.client.set_registered_model_alias(self.study, CHAMPION, str(lineage[-1]))
        self.client.set_registered_model_tag(self.study, _LINEAGE, json.dumps(lineage))


def recipe_of(store: Store, run_id: str) -> dict:
    """The study, settings and input hashes behind a run: a study's, a candidate's or a scoring run's."""
    try:
        tags = store.client.get_run(run_id).data.tags
    except mlflow.MlflowException:
        raise InputError(f"MLflow has no run {run_id!r}. `oncoflow compare` lists the runs.") from None
    parent = tags.get("training_run") or tags.get(PARENT) or run_id
    with TemporaryDirectory() as scratch:
        return json.loads(Path(store.client.download_artifacts(parent, RECIPE, scratch)).read_text())
