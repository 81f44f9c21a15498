"""The evaluate stage: a study's findings, as the tables and the report."""

from typing import Any

import pandas as pd

from oncoflow import storage
from oncoflow.assays import assay_of
from oncoflow.assays.contract import LayerFindings
from oncoflow.audit.study import audit_study
from oncoflow.cohort import Cohort
from oncoflow.evaluation.fits import Fitter
from oncoflow.evaluation.folds import Fold
from oncoflow.evaluation.leaderboard import Summary, summarise
from oncoflow.evaluation.markers import layer_findings, marker_table
from oncoflow.evaluation.results import StudyResults
from oncoflow.evaluation.scored import TEST_FOLD
from oncoflow.files import fingerprint
from oncoflow.models.catalogue import model_named
from oncoflow.models.contract import ModelFindings
from oncoflow.pipeline.fitting import open_study
from oncoflow.pipeline.plan import code_version, library_versions, read_plan
from oncoflow.pipeline.summary import write_summary
from oncoflow.pipeline.workspace import Workspace
from oncoflow.report import write_report
from oncoflow.study import View
from oncoflow.tables.writing import write_tables


def write_results(workspace: Workspace, name: str) -> None:
    fitter, cohort, folds = open_study(workspace, name, "train")
    plan, folder = read_plan(workspace, name, "train"), workspace.stages(name) / "results"
    training = storage.load(workspace.stages(name) / "training.zip")
    predictions = training["predictions"]
    summary = summarise(predictions, cohort, seed=plan.seed)
    findings = audit_study(plan.study, cohort, seed=plan.seed, predictions=predictions)
    layers, fallbacks = _layers(fitter, cohort, folds, training["fits"], summary)
    results = StudyResults(
        name=name,
        study=plan.study,
        seed=plan.seed,
        cohort=cohort,
        predictions=predictions,
        trials=training["trials"],
        markers=marker_table(layers),
        layers=[(found, assay_of(found.options.kind).tables(found)) for found in layers],
        models=_models(fitter, folds[-1], training),
        thresholds={
            key: made.threshold_ for key, made in training["decisions"].items() if made.threshold_ is not None
        },
        fallbacks=fallbacks,
        permuted_aucs=training["permuted_aucs"],
        binary_tasks=training["binary_tasks"],
        provenance={
            "data hash": fingerprint(plan.inputs),
            "code version": code_version(),
            "seed": str(plan.seed),
        }
        | library_versions(),
    )
    further = {
        "comparisons.csv": summary.comparisons,
        "subgroups.csv": summary.subgroups,
        "trials.csv": results.trials,
        "binary_tasks.csv": results.binary_tasks,
        "left_out.csv": pd.DataFrame(cohort.left_out.items(), columns=["sample", "reason"]),
    }
    write_tables({file: table for file, table in further.items() if len(table)}, folder / "tables")
    for found, tables in results.layers:
        write_tables(tables, folder / "tables", prefix=f"{found.name}_")
    main = {
        "predictions.csv": predictions,
        "leaderboard.csv": summary.leaderboard,
        "markers.csv": results.markers,
    }
    write_tables(main, folder)
    write_report(results, summary, findings, folder)
    write_summary(results, summary, findings, training, workspace.stages(name) / "summary")


def _layers(
    fitter: Fitter, cohort: Cohort, folds: list[Fold], fits: dict, summary: Summary
) -> tuple[list[LayerFindings], dict[View, int]]:
    study, layers, fallbacks = fitter.study, [], {}
    ranking = list(zip(summary.leaderboard["model"], summary.leaderboard["feature_set"], strict=True))
    for layer, views in study.layers_in_use().items():
        *outer, final = [
            fitted for fold in folds if (fitted := fitter.featurizer(layer, fold.train)) is not None
        ]
        by_view = {}
        for view in (View(layer, name) for name in views):
            fallbacks[view] = sum(view.name in fitted.fallback_ for fitted in outer)
            users = [
                model for model, feature_set in ranking if view in study.views_by_feature_set()[feature_set]
            ]
            by_view[view.name] = _model_columns({model: fits[model, *view] for model in users})
        layers.append(layer_findings(layer, study, cohort, final=final, outer=outer, by_view=by_view))
    return layers, fallbacks


def _model_columns(fits: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """Importance from the best model that has one, and the further columns of any model that adds some."""
    ranked = [
        fit["importance"].assign(importance_from=model)
        for model, fit in fits.items()
        if fit["importance"] is not None
    ]
    columns = (
        ranked[0] if ranked else pd.DataFrame(columns=["importance", "importance_frequency"], dtype=float)
    )
    for model, fit in fits.items():
        if (describe := model_named(model).marker_columns) and fit["estimator"] is not None:
            added = describe(fit["estimator"])
            columns = columns.join(added[added.columns.difference(columns.columns, sort=False)], how="outer")
    return columns


def _models(fitter: Fitter, final: Fold, training: dict) -> dict[tuple[str, View], ModelFindings]:
    feature_sets, models = fitter.study.views_by_feature_set(), {}
    out_of_fold = training["predictions"][training["predictions"]["fold"] != TEST_FOLD]
    for (model, layer, name), fit in training["fits"].items():
        if fit["estimator"] is None:
            continue
        view = View(layer, name)
        features = fitter.features(view, final.train)
        features = features[features.index.isin(final.train)]
        narrowest = min(
            (key for key in feature_sets if view in feature_sets[key]), key=lambda key: len(feature_sets[key])
        )
        rows = out_of_fold[(out_of_fold["model"] == model) & (out_of_fold["feature_set"] == narrowest)]
        models[model, view] = ModelFindings(
            fit["estimator"], features, fitter.design.of(features.index), rows
        )
    return models
