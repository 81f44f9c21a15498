"""A study's registered model: its versions, and the `challenger` and `champion` aliases."""

import json
from collections.abc import Callable, Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import mlflow
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion, RegisteredModel

from oncoflow.errors import InputError, suggestion
from oncoflow.files import file_hash
from oncoflow.tracking.runs import PARENT, RECIPE, best_child, model_id, open_run, shown_metrics
from oncoflow.tracking.store import Store

if TYPE_CHECKING:
    from oncoflow.scoring.pipeline import FittedPipeline

CHALLENGER, CHAMPION = "challenger", "champion"
_INHERITED_TAGS = ("model", "feature_set", "model_hash", "data_hash", "audit_warnings")
_SITE_PREFIX = "site-"


def site_alias(site: str) -> str:
    return f"{_SITE_PREFIX}{site}"


class Registry:
    """The aliases are always read afresh, so one that was moved in the MLflow UI is honoured.

    A laboratory's versions have the tags `site` and `adapted_from`, and the one in use the alias `site-NAME`.
    """

    def __init__(self, store: Store, study: str, trusted: Callable[[], Collection[str]] = tuple) -> None:
        """`trusted` gives the packages whose code the study's models may run."""
        self.store, self.client, self.study, self._trusted = store, store.client, study, trusted

    def register(self, parent: Run) -> ModelVersion:
        """Point `challenger` at this run's best model, as a new version unless it has one."""
        if self._model() is None:
            self.client.create_registered_model(self.study)
        child = best_child(self.store, parent)
        known = self.client.search_model_versions(f"name = '{self.study}' and run_id = '{child.info.run_id}'")
        if known:
            version = known[0]
        else:
            model, corrected = model_id(self.store, child), f"corrected_{next(iter(shown_metrics(parent)))}"
            tags = {key: child.data.tags[key] for key in _INHERITED_TAGS}
            tags |= {key: f"{parent.data.metrics[key]:.4f}" for key in (corrected, f"{corrected}_low")}
            version = self.client.create_model_version(
                self.study, f"models:/{model}", run_id=child.info.run_id, tags=tags, model_id=model
            )
        self.client.set_registered_model_alias(self.study, CHALLENGER, version.version)
        return version

    def register_site(
        self,
        site: str,
        adapted_from: int,
        pipeline: "FittedPipeline",
        *,
        parameters: dict[str, Any],
        metrics: dict[str, float],
    ) -> int:
        """Make this pipeline the site's version, with a run in STUDY.sites. No other alias moves."""
        source = self.version(adapted_from)
        candidate, study = self.origin(source)
        experiment = self.store.experiment(f"{self.study}.sites")
        with TemporaryDirectory() as scratch:
            pipeline.save(file := Path(scratch, "pipeline.zip"))
            tags = {key: candidate.data.tags[key] for key in _INHERITED_TAGS}
            tags |= {"site": site, "adapted_from": str(adapted_from), "model_hash": file_hash(file)}
            links = {
                "role": "site",
                "candidate_run": candidate.info.run_id,
                "training_run": study.info.run_id,
            }
            name = f"Version {adapted_from} adapted to {site}"
            needs = mlflow.artifacts.download_artifacts(
                f"{self.uri(source)}/requirements.txt", dst_path=scratch
            )
            with open_run(
                self.store, experiment, name, tags=tags | links, parameters=parameters, metrics=metrics
            ) as run_id:
                model = mlflow.pyfunc.log_model(
                    name=site_alias(site),
                    loader_module="oncoflow",
                    data_path=str(file),
                    pip_requirements=needs,
                ).model_id
        version = self.client.create_model_version(
            self.study, f"models:/{model}", run_id=run_id, tags=tags, model_id=model
        )
        self.client.set_registered_model_alias(self.study, site_alias(site), version.version)
        return int(version.version)

    def which(self, version: int | None, site: str | None) -> str | int:
        """What --version and --site ask for. With a site, a study's version stands for its adaptation."""
        if site is None or version is None:
            return site_alias(site) if site else version or CHAMPION
        own = [
            number
            for number, found in self.versions().items()
            if found.tags.get("site") == site and str(version) in (str(number), found.tags["adapted_from"])
        ]
        if not own:
            raise InputError(
                f"Version {version} of {self.study!r} has not been adapted to site {site!r}. "
                f"Run `oncoflow adapt {self.study} --site {site} --version {version}`."
            )
        return max(own)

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
        if number is None and str(which).startswith(_SITE_PREFIX):
            site = str(which).removeprefix(_SITE_PREFIX)
            sites = [
                name.removeprefix(_SITE_PREFIX) for name in self.aliases() if name.startswith(_SITE_PREFIX)
            ]
            hint = suggestion(site, sites) if sites else "`oncoflow adapt` makes one."
            raise InputError(f"Study {self.study!r} has no version for site {site!r}. {hint}")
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
        if child and child.data.tags.get("role") == "site":
            child = self.client.get_run(child.data.tags["candidate_run"])
        if child is None or child.data.tags.get("role") != "candidate":
            raise InputError(
                f"Version {version.version} of {self.study!r} does not come from a run of oncoflow."
            )
        return child, self.client.get_run(child.data.tags[PARENT])

    def pipeline(self, version: ModelVersion) -> "FittedPipeline":
        return self._load(self.uri(version))

    def pipeline_of(self, candidate: Run) -> "FittedPipeline":
        """A candidate's model, whether or not it is a version."""
        return self._load(f"models:/{model_id(self.store, candidate)}")

    def uri(self, version: ModelVersion) -> str:
        return f"models:/{self.study}/{version.version}"

    def _load(self, uri: str) -> "FittedPipeline":
        from oncoflow.scoring.loading import load_model

        with TemporaryDirectory() as scratch:
            folder = mlflow.artifacts.download_artifacts(uri, dst_path=scratch)
            return load_model(next(Path(folder).glob("data/*.zip")), trusted=self._trusted())

    def _model(self) -> RegisteredModel | None:
        try:
            return self.client.get_registered_model(self.study)
        except mlflow.MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None


def recipe_of(store: Store, run_id: str) -> dict:
    """The study, settings and input hashes behind a run: a study's, a candidate's or a scoring run's."""
    try:
        tags = store.client.get_run(run_id).data.tags
    except mlflow.MlflowException:
        raise InputError(f"MLflow has no run {run_id!r}. `oncoflow compare` lists the runs.") from None
    parent = tags.get("training_run") or tags.get(PARENT) or run_id
    with TemporaryDirectory() as scratch:
        return json.loads(Path(store.client.download_artifacts(parent, RECIPE, scratch)).read_text())
