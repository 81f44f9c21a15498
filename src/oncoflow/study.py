"""The schema of params.yaml."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, SerializeAsAny, field_validator, model_validator

from oncoflow.assays import KINDS, options_of
from oncoflow.assays.layer_options import LayerOptions
from oncoflow.errors import suggestion
from oncoflow.models.catalogue import BASELINE, MODELS
from oncoflow.settings import Settings, checked_name, checked_study_name

# A feature set learns weights for every combination of layers that a sample might have.
MOST_LAYERS = 8


def _known_model(name: str) -> str:
    if name not in MODELS:
        raise ValueError(f"unknown model {name!r}. {suggestion(name, MODELS)}")
    return name


def _as_text(given: Any) -> Any:
    return str(given) if isinstance(given, bool) else given


def _as_number(given: Any) -> Any:
    # params.yaml keeps 1e-3 and 0.10 as written, and no schema says which model options are numbers.
    with suppress(ValueError):
        return float(given) if isinstance(given, str) else given
    return {"true": True, "false": False}.get(given.casefold(), given)


def _as_list(given: Any) -> Any:
    return [given] if isinstance(given, str | int | float) else given


def _with_reasons(given: Any) -> Any:
    """Names, each alone or with a reason, as a mapping."""
    entries = _as_list(given) if not isinstance(given, dict) else [given]
    if not isinstance(entries, list | tuple):
        return given
    mappings = [entry if isinstance(entry, dict) else {str(entry): None} for entry in entries]
    return {name: reason or "" for mapping in mappings for name, reason in mapping.items()}


def _layer(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    if "kind" not in given:
        raise ValueError(f"the key 'kind' is required: one of {', '.join(KINDS)}.")
    return options_of(str(given["kind"])).model_validate(given)


Name = Annotated[str, AfterValidator(checked_name)]
Text = Annotated[str, BeforeValidator(_as_text)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_as_list)]
ModelName = Annotated[str, AfterValidator(_known_model)]
Share = Annotated[float, Field(gt=0, lt=1)]


class View(NamedTuple):
    """One view of one layer: what a single model is fitted on."""

    layer: str
    name: str

    def __str__(self) -> str:
        return f"{self.layer}.{self.name}"


class Samples(Settings):
    """The sample sheet, and what its columns mean."""

    path: Path
    id: Text
    label: Text
    positive: Text | None = None
    classes: Texts = ()
    relabel: dict[Text, Text] = Field(default_factory=dict)
    where: dict[Text, Texts] = Field(default_factory=dict)
    patient: Text | None = None
    batch: Text | None = None
    covariates: Texts = ()
    split: Text | None = None
    worksheet: Text | None = None


class Threshold(Settings):
    """How two classes are told apart: by Youden's index, unless one of these is asked for."""

    sensitivity: Share | None = None
    specificity: Share | None = None

    @model_validator(mode="after")
    def _at_most_one(self) -> Self:
        if self.sensitivity and self.specificity:
            raise ValueError("one threshold cannot fix both sensitivity and specificity; keep one.")
        return self


class Evaluation(Settings):
    folds: int = Field(default=5, ge=2, le=100)
    repeats: int = Field(default=1, ge=1, le=100)
    permutations: int = Field(default=0, ge=0, le=100_000)
    # `batch` keeps each batch whole within `folds` folds; `leave_one_batch_out` makes each a fold.
    group_by: Literal["patient", "batch", "leave_one_batch_out"] = "patient"
    threshold: Threshold = Threshold()
    binary_tasks: bool = False


class Tuning(Settings):
    """Optuna trials in each outer fold. Unset, each model runs as many as suit it."""

    trials: int | None = Field(default=None, ge=0, le=10_000)


class Audit(Settings):
    """The warnings that the user has looked into, by name, each with a reason or ''."""

    accept: Annotated[dict[Text, Text], BeforeValidator(_with_reasons)] = Field(default_factory=dict)


class Promotion(Settings):
    automatic: bool = False
    min_auc_low: float = Field(default=0.55, ge=0, le=1)
    clean_audit: bool = True
    tolerance: float = Field(default=0.0, ge=0, le=1)


class Scoring(Settings):
    min_coverage: float = Field(default=0.7, gt=0, le=1)
    inbox: Path | None = None
    schedule: str = "*/10 * * * *"


class Study(Settings):
    """A sample sheet, its layers, and the models to compare on them."""

    samples: Samples
    layers: dict[Name, Annotated[SerializeAsAny[LayerOptions], BeforeValidator(_layer)]] = Field(min_length=1)
    feature_sets: dict[Name, Annotated[Texts, Field(min_length=1)]] = Field(default_factory=dict)
    models: Annotated[tuple[ModelName, ...], BeforeValidator(_as_list)] = (
        BASELINE,
        "svm",
        "forest",
        "boosting",
        "ensemble",
    )
    model_options: dict[ModelName, dict[str, Annotated[Any, BeforeValidator(_as_number)]]] = Field(
        default_factory=dict
    )
    evaluation: Evaluation = Evaluation()
    tuning: Tuning = Tuning()
    audit: Audit = Audit()
    promotion: Promotion = Promotion()
    scoring: Scoring = Scoring()
    schedule: str | None = None

    @field_validator("models")
    @classmethod
    def _with_baseline(cls, models: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys([BASELINE, *models]))

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        for name, views in self.views_by_feature_set().items():
            if len({view.layer for view in views}) > MOST_LAYERS:
                raise ValueError(f"feature set {name!r} has over {MOST_LAYERS} layers; list smaller sets.")
        if self.evaluation.group_by != "patient" and self.samples.batch is None:
            raise ValueError("evaluation.group_by needs samples.batch, the column that names each batch.")
        return self

    def with_paths(self, move: Callable[[str, Path], Path]) -> Self:
        """The same study with each input file replaced by `move(key, path)`, keyed like `layers.rna.path`."""

        def moved(prefix: str, section: Settings) -> Settings:
            return section.model_copy(
                update={key: move(f"{prefix}.{key}", path) for key, path in section.paths().items()}
            )

        layers = {name: moved(f"layers.{name}", options) for name, options in self.layers.items()}
        return self.model_copy(update={"samples": moved("samples", self.samples), "layers": layers})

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
