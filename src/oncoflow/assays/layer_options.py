"""The keys that every layer of params.yaml has. Each assay's `Options` adds its own."""

from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import field_validator

from oncoflow.settings import TableSource


class FileOptions(TableSource):
    """Where a table is and how to take it. Only `path` is usually needed."""

    worksheet: str | None = None
    samples_in: Literal["rows", "columns"] | None = None
    file_sheet: Path | None = None
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] | None = None
    sample_id: str | None = None
    sample_pattern: str | None = None
    feature_id: str | None = None
    # Takes the table as it stands: no program's layout applies, and the first ids are used, even numbers.
    plain: bool = False
    value: str | None = None
    repeats: Literal["max", "mean", "sum", "first", "number"] | None = None

    @field_validator("sample_pattern")
    @classmethod
    def _marks_the_name(cls, pattern: str) -> str:
        if pattern.count("{sample}") != 1 or pattern.count("*") > 3:
            raise ValueError('write {sample} once and * at most three times, as in "Area {sample}_*".')
        return pattern


class LayerOptions(FileOptions):
    """A layer. Every option that names a file has the type `Path`, so that DVC versions it."""

    kind: str
    # Off when scoring, where each sample on the wrong scale is refused by itself and the rest are scored.
    check_scale: bool = True
    # A GMT file of gene or metabolite sets, in which the markers are tested for enrichment.
    sets: Path | None = None

    # Keys that only featurizers use: changing one does not repeat ingest.
    feature_keys: ClassVar[frozenset[str]] = frozenset()
    # Keys of the files without which new samples cannot be read. A registered model carries their content.
    reading_files: ClassVar[frozenset[str]] = frozenset()
    # Whether the layer's columns are features even where the sheet uses them, as a covariate or the batch.
    as_it_stands: ClassVar[bool] = False
    # By kind of outcome, the defaults that differ from those of the fields.
    outcome_defaults: ClassVar[dict[str, dict[str, object]]] = {}

    def for_outcome(self, outcome: str) -> Self:
        defaults = self.outcome_defaults.get(outcome, {})
        return self.model_copy(update={key: defaults[key] for key in defaults.keys() - self.model_fields_set})

    def views(self) -> tuple[str, ...]:
        """The views that a feature set may name, as LAYER.VIEW."""
        return ("features",)

    def default_views(self) -> tuple[str, ...]:
        """The views that the layer's bare name stands for."""
        return self.views()[:1]
