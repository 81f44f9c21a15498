"""The schema of params.yaml."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import (
    AfterValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from oncoflow.config.cohorts import FurtherCohort, completed
from oncoflow.config.evaluation import Audit, Evaluation, Tuning
from oncoflow.config.layers import Layers
from oncoflow.config.own_models import OwnModel, Parameter
from oncoflow.config.panel import PANEL, PanelSettings
from oncoflow.config.samples import Samples
from oncoflow.config.service import Promotion, Scoring
from oncoflow.config.types import Name, Texts
from oncoflow.errors import suggestion
from oncoflow.models.catalogue import DEFAULT_MODELS, model_named, model_names
from oncoflow.models.contract import Model
from oncoflow.plugins import package_of, plugins
from oncoflow.settings import Settings, checked_study_name

# A feature set learns weights for every combination of layers that a sample might have.
MOST_LAYERS = 8
_BY_COHORT = "leave_one_batch_out"


class View(NamedTuple):
    """One view of one layer: what a single model is fitted on."""

    layer: str
    name: str

    def __str__(self) -> str:
        return f"{self.layer}.{self.name}"


class Study(Settings):
    """A sample sheet, its layers, and the models to compare on them."""

    samples: Samples
    layers: Layers
    cohorts: dict[Name, FurtherCohort] = Field(default_factory=dict)
    feature_sets: dict[Name, Annotated[Texts, Field(min_length=1)]] = Field(default_factory=dict)
    models: tuple[Name, ...] = Field(default=None, validate_default=True)
    model_options: dict[str, dict[str, Parameter]] = Field(default_factory=dict)
    own_models: dict[Name, OwnModel] = Field(default_factory=dict)
    panel: PanelSettings | None = None
    evaluation: Evaluation = Evaluation()
    tuning: Tuning = Tuning()
    audit: Audit = Audit()
    promotion: Promotion = Promotion()
    scoring: Scoring = Scoring()
    schedule: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _gather_own_models(cls, given: Any) -> Any:
        """`models` may define a model where it names it: as `{name: estimator}`, or by a bare import path."""
        if not isinstance(given, dict) or not given.get("models"):
            return given
        names, own = [], dict(given.get("own_models") or {})
        for entry in given["models"] if isinstance(given["models"], list | tuple) else [given["models"]]:
            if hasattr(entry, "fit"):
                entry = {getattr(entry, "__name__", type(entry).__name__): entry}
            elif isinstance(entry, str) and (last := re.split(r"[.:]", entry)[-1]) != entry:
                entry = {last: entry}
            names += list(entry) if isinstance(entry, dict) else [entry]
            for name, model in entry.items() if isinstance(entry, dict) else []:
                if name in own:
                    raise ValueError(f"models: two are named {name!r}. Give each a name of its own.")
                own[name] = model if isinstance(model, dict) else {"estimator": model}
        return given | {"models": names, "own_models": own}

    @model_validator(mode="before")
    @classmethod
    def _complete_cohorts(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not isinstance(given.get("cohorts"), dict):
            return given
        cohorts = {name: completed(name, cohort, given) for name, cohort in given["cohorts"].items()}
        pools = any(isinstance(one, dict) and one.get("role") == "training" for one in cohorts.values())
        if pools and isinstance(evaluation := given.get("evaluation") or {}, dict):
            given = given | {"evaluation": {"group_by": _BY_COHORT} | evaluation}
        return given | {"cohorts": cohorts}

    @field_validator("layers")
    @classmethod
    def _suited_to_outcome(cls, layers: Layers, info: ValidationInfo) -> Layers:
        if "samples" not in info.data:
            return layers
        return {name: own.for_outcome(info.data["samples"].outcome) for name, own in layers.items()}

    @field_validator("models", mode="before")
    @classmethod
    def _with_baseline(cls, models: Any, info: ValidationInfo) -> Any:
        """Which models there are depends on the outcome."""
        if "samples" not in info.data:
            return ()
        baseline, *others = DEFAULT_MODELS[info.data["samples"].outcome]
        return [baseline, *(others if models is None else models)]

    @field_validator("models")
    @classmethod
    def _each_once(cls, models: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(models))

    @model_validator(mode="after")
    def _panel_fits(self) -> Self:
        if PANEL in self.models:
            raise ValueError("models: a panel is not listed here. Ask for one with `panel: {size: 10}`.")
        if self.panel and (name := self.panel_feature_set()) not in (sets := self.views_by_feature_set()):
            raise ValueError(f"panel.feature_set: no feature set {name!r}. {suggestion(name, sets)}")
        return self

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        known = [*model_names(self.samples.outcome), *self.own_models]
        for key, names in [("models", self.models), ("model_options", self.model_options)]:
            for name in (name for name in names if name not in known):
                raise ValueError(f"{key}: unknown model {name!r}. {suggestion(name, known)}")
        for name in self.own_models.keys() & model_names(self.samples.outcome):
            raise ValueError(f"models: oncoflow has a model {name!r} already. Give yours another name.")
        for name, views in self.views_by_feature_set().items():
            if len({view.layer for view in views}) > MOST_LAYERS:
                raise ValueError(f"feature set {name!r} has over {MOST_LAYERS} layers; list smaller sets.")
        return self

    @model_validator(mode="after")
    def _cohorts_agree(self) -> Self:
        if any(cohort.role == "training" for cohort in self.cohorts.values()):
            if self.evaluation.group_by != _BY_COHORT:
                raise ValueError("evaluation.group_by: cohorts are held out in turn. Remove the key.")
        elif self.evaluation.group_by != "patient" and self.samples.batch is None:
            raise ValueError("evaluation.group_by needs samples.batch, the column that names each batch.")
        for name, cohort in self.cohorts.items():
            if cohort.samples.outcome != self.samples.outcome:
                raise ValueError(f"cohorts.{name}.samples: the outcome must be of the study's kind.")
            for layer in (key for key, own in cohort.layers.items() if own.kind != self.layers[key].kind):
                raise ValueError(f"cohorts.{name}.layers.{layer}: the kind must be the study's. Remove it.")
        return self

    def model(self, name: str) -> Model:
        return (
            self.own_models[name].entry()
            if name in self.own_models
            else model_named(name, self.samples.outcome)
        )

    def outside_modules(self, *, models: bool = True) -> set[str]:
        """Where other packages' assays are defined; and with `models`, their models and the study's own."""
        used = [("assays", options.kind) for options in self.layers.values()]
        used += [("models", name) for name in self.models if models]
        added = {plugins(group)[name].module for group, name in used if name in plugins(group)}
        return added.union(*(own.modules() for own in self.own_models.values() if models))

    def trusted(self) -> frozenset[str]:
        """The packages that the study names, whose code its models may therefore run."""
        return frozenset(map(package_of, self.outside_modules()))

    def without_data(self) -> Self:
        """The same study without the tables that it was given in memory, light enough for a worker."""
        return self._with_sections(lambda _, section: section.model_copy(update={"data": None}))

    def with_paths(self, move: Callable[[str, Path], Path]) -> Self:
        """The same study with each input file replaced by `move(key, path)`, keyed like `layers.rna.path`."""

        def moved(prefix: str, section: Settings) -> Settings:
            return section.model_copy(
                update={key: move(f"{prefix}.{key}", path) for key, path in section.paths().items()}
            )

        return self._with_sections(moved)

    def _with_sections(self, change: Callable[[str, Settings], Settings]) -> Self:
        def changed(prefix: str, part: Any) -> Any:
            layers = {name: change(f"{prefix}layers.{name}", own) for name, own in part.layers.items()}
            return part.model_copy(
                update={"samples": change(f"{prefix}samples", part.samples), "layers": layers}
            )

        cohorts = {name: changed(f"cohorts.{name}.", cohort) for name, cohort in self.cohorts.items()}
        return changed("", self).model_copy(update={"cohorts": cohorts})

    def within(self, root: Path) -> Self:
        return self.with_paths(lambda _, path: root / path.expanduser())

    def input_paths(self) -> dict[str, Path]:
        """Every file and folder that ingest reads, keyed like `layers.rna.path`."""
        paths: dict[str, Path] = {}
        self.with_paths(paths.setdefault)
        return paths

    def views_by_feature_set(self) -> dict[str, list[View]]:
        """Each feature set's views, sorted, so that the order of layers changes nothing."""
        feature_sets = self.feature_sets or {name: (name,) for name in self.layers}
        if not self.feature_sets and len(self.layers) > 1:
            feature_sets["all"] = tuple(self.layers)
        return {
            name: sorted({view for member in members for view in self._views_of(member)})
            for name, members in feature_sets.items()
        }

    def panel_feature_set(self) -> str:
        """The one that a panel picks from: unless it is named, the first with the most layers."""
        sets = self.views_by_feature_set()
        widest = max(sets, key=lambda name: len({view.layer for view in sets[name]}))
        return (self.panel and self.panel.feature_set) or widest

    def panel_layers(self) -> list[str]:
        return sorted({view.layer for view in self.views_by_feature_set()[self.panel_feature_set()]})

    def layers_in_use(self) -> dict[str, list[str]]:
        """The views that are wanted of each layer that some feature set uses."""
        views = self.views()
        return {view.layer: [other.name for other in views if other.layer == view.layer] for view in views}

    def views(self) -> list[View]:
        """Every view that some feature set uses."""
        return sorted({view for views in self.views_by_feature_set().values() for view in views})

    def _views_of(self, member: str) -> list[View]:
        layer, _, view = member.partition(".")
        if layer not in self.layers:
            raise ValueError(f"feature_sets: no layer {layer!r}. {suggestion(layer, self.layers)}")
        options = self.layers[layer]
        if view and view not in options.views():
            raise ValueError(
                f"feature_sets: layer {layer!r} has no view {view!r} with its present options. "
                + suggestion(view, options.views())
            )
        return [View(layer, name) for name in ([view] if view else options.default_views())]


class Compute(Settings):
    """Where folds are fitted: in `workers` local processes, or on Dask (`local` or an address)."""

    workers: int | None = Field(default=None, ge=1, le=1024)
    dask: str | None = None


class Params(Settings):
    """The whole of params.yaml."""

    seed: int = Field(default=0, ge=0, lt=2**31)
    compute: Compute = Compute()
    studies: dict[Annotated[str, AfterValidator(checked_study_name)], Study] = Field(default_factory=dict)
