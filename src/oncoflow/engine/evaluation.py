"""From what training found to all that a report, a registry or a notebook shows."""

from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any

import pandas as pd

from oncoflow.assays import assay_of
from oncoflow.assays.contract import LayerFindings
from oncoflow.audit.findings import Finding
from oncoflow.audit.study import audit_study
from oncoflow.cohort import Cohort
from oncoflow.config.panel import PANEL
from oncoflow.config.study import Study, View
from oncoflow.engine.enrichment import with_enrichment
from oncoflow.engine.markers import FoldMarkers, layer_findings, marker_table
from oncoflow.engine.panel.findings import LEADING, audit_panel, formula_table, size_curve
from oncoflow.engine.training import Training, study_folds
from oncoflow.models.contract import ModelFindings
from oncoflow.pooling.validating import Elsewhere, audit_elsewhere, elsewhere_predictions, judged_elsewhere
from oncoflow.scoring.pipeline import FittedPipeline
from oncoflow.statistics.held_out import TEST_FOLD, Candidate
from oncoflow.statistics.leaderboard import Leaderboard, metric_columns, rank_candidates
from oncoflow.statistics.subgroups import by_subgroup


@dataclass(frozen=True)
class EvaluatedStudy:
    """A trained study. Whatever follows from these fields is computed when it is first asked for.

    fold_markers
        For each layer in use, what each outer fold called.
    pipelines
        The final fit of each candidate.
    provenance
        Data hash, code version, seed and package versions.
    from_history
        What the audit learns from the workspace's earlier runs.
    validation_cohorts
        By name, as they were read.
    """

    name: str
    study: Study
    seed: int
    cohort: Cohort
    fold_markers: dict[str, list[FoldMarkers]]
    training: Training
    pipelines: dict[Candidate, FittedPipeline]
    provenance: dict[str, str]
    from_history: tuple[Finding, ...] = ()
    validation_cohorts: dict[str, Cohort] = field(default_factory=dict)

    @cached_property
    def leaderboard(self) -> Leaderboard:
        return rank_candidates(self.training.predictions, self.cohort.design, seed=self.seed)

    @cached_property
    def findings(self) -> list[Finding]:
        folds = study_folds(self.study, self.cohort, self.seed)
        further = list(self.from_history)
        for found in self.elsewhere:
            further += audit_elsewhere(found, self.leaderboard.own[self.leaderboard.winner])
        if self.study.panel and self.training.panel:
            further += audit_panel(self.study.panel, self.training.panel.markers)
        return audit_study(
            self.study, self.cohort, folds, seed=self.seed, leaderboard=self.leaderboard, further=further
        )

    @property
    def audit(self) -> pd.DataFrame:
        return pd.DataFrame(map(asdict, self.findings), columns=[key.name for key in fields(Finding)])

    @cached_property
    def subgroups(self) -> pd.DataFrame:
        """The winner's out-of-fold performance by batch and covariate."""
        return by_subgroup(self.leaderboard.own[self.leaderboard.winner], self.cohort)

    @cached_property
    def elsewhere(self) -> list[Elsewhere]:
        winner = self.pipelines[self.leaderboard.winner]
        return [
            judged_elsewhere(winner, name, cohort, self.cohort)
            for name, cohort in self.validation_cohorts.items()
        ]

    @cached_property
    def by_cohort(self) -> pd.DataFrame:
        """The winner's metrics on each training cohort, while it was held out, and each validation one."""
        winner, cohorts = self.leaderboard.own[self.leaderboard.winner], self.cohort.design.cohorts
        members = {} if cohorts is None else winner.samples.groupby(cohorts[winner.samples])
        judged = {(name, "training", "held out"): winner.of(samples) for name, samples in members.items()}
        for found in self.elsewhere:
            judged |= {
                (found.name, "validation", form): one.held_out for form, one in found.validations.items()
            }
        return pd.DataFrame(
            {"cohort": name, "role": role, "model": form} | metric_columns(held_out)
            for (name, role, form), held_out in judged.items()
        )

    @cached_property
    def layers(self) -> list[LayerFindings]:
        fitted = {
            name: layer
            for candidate, pipeline in self.pipelines.items()
            if candidate.model != PANEL
            for name, layer in pipeline.layers.items()
        }
        return [
            layer_findings(
                name,
                self.study,
                self.cohort,
                final=fitted[name].featurizer,
                outer=self.fold_markers[name],
                by_view={view: self._model_columns(View(name, view)) for view in views},
            )
            for name, views in self.study.layers_in_use().items()
        ]

    @cached_property
    def layer_tables(self) -> dict[str, dict[str, pd.DataFrame]]:
        """The tables that each layer's assay makes of its findings, by file name."""
        return {
            found.name: with_enrichment(found, assay_of(found.options.kind).tables(found))
            for found in self.layers
        }

    @cached_property
    def markers(self) -> pd.DataFrame:
        return marker_table(self.layers)

    @cached_property
    def panel(self) -> pd.DataFrame:
        """panel.csv; empty for a study without a panel."""
        if self.training.panel is None:
            return pd.DataFrame(columns=LEADING)
        return formula_table(self.pipelines[self.leaderboard.winner], self.training.panel.markers)

    @cached_property
    def panel_curve(self) -> pd.DataFrame:
        if self.training.panel is None:
            return pd.DataFrame()
        samples = self.leaderboard.validated[self.leaderboard.winner].samples
        return size_curve(self.training.panel, self.cohort.design, samples)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table of results/STUDY, by its path there."""
        further = {
            "audit.csv": self.audit,
            "comparisons.csv": self.leaderboard.comparisons,
            "subgroups.csv": self.subgroups,
            "cohorts.csv": self.by_cohort,
            "cohort_predictions.csv": elsewhere_predictions(self.elsewhere),
            "trials.csv": self.training.trials,
            "binary_tasks.csv": self.training.subtasks,
            "panel_sizes.csv": self.panel_curve,
            "left_out.csv": pd.DataFrame(self.cohort.left_out.items(), columns=["sample", "reason"]),
        }
        further = {file: table for file, table in further.items() if len(table)}
        for layer, tables in self.layer_tables.items():
            further |= {f"{layer}_{file}": table for file, table in tables.items()}
        return {
            "predictions.csv": self.training.predictions,
            "leaderboard.csv": self.leaderboard.table,
            "markers.csv": self.markers,
            **({"panel.csv": self.panel} if self.study.panel else {}),
            **{f"tables/{file}": table for file, table in further.items()},
        }

    def model_findings(self, model: str, view: View) -> ModelFindings | None:
        """The model's final fit on a view, with the predictions of the narrowest feature set that has it."""
        if (estimator := self._estimator(model, view)) is None:
            return None
        (layer,) = [found for found in self.layers if found.name == view.layer]
        features = layer.featurizer.features(layer.layer.values, [view.name])[view.name]
        narrowest = min(
            self._feature_sets(view), key=lambda key: len(self.pipelines[Candidate(model, key)].views)
        )
        rows = self.training.predictions
        own = (rows["model"] == model) & (rows["feature_set"] == narrowest) & (rows["fold"] != TEST_FOLD)
        return ModelFindings(estimator, features, layer.design, rows[own])

    def _feature_sets(self, view: View) -> list[str]:
        return [name for name, views in self.study.views_by_feature_set().items() if view in views]

    def _estimator(self, model: str, view: View) -> Any:
        pipeline = self.pipelines[Candidate(model, self._feature_sets(view)[0])]
        return next(fitted.estimator for fitted in pipeline.views if (fitted.layer, fitted.name) == view)

    def _model_columns(self, view: View) -> pd.DataFrame:
        """Importance from the best model that has one, and any further columns that models add."""
        importances, sets = self.training.importances, self._feature_sets(view)
        models = dict.fromkeys(
            model for model, feature_set in self.leaderboard.own if feature_set in sets and model != PANEL
        )
        ranked = [
            importances[name, view].assign(importance_from=name)
            for name in models
            if (name, view) in importances
        ]
        columns = (
            ranked[0] if ranked else pd.DataFrame(columns=["importance", "importance_frequency"], dtype=float)
        )
        for model in models:
            describe, estimator = self.study.model(model).marker_columns, self._estimator(model, view)
            if describe and estimator is not None:
                added = describe(estimator)
                columns = columns.join(
                    added[added.columns.difference(columns.columns, sort=False)], how="outer"
                )
        return columns
