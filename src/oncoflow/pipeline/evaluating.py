"""The evaluate stage: a study's tables and report, and the record that the register stage logs."""

from math import isfinite
from pathlib import Path

from oncoflow import storage
from oncoflow.config.panel import PANEL
from oncoflow.engine.evaluation import EvaluatedStudy
from oncoflow.engine.fits import build_estimator
from oncoflow.files import fingerprint, write_json
from oncoflow.ingest.stored import load_cohort
from oncoflow.pipeline.digests import sample_digests
from oncoflow.pipeline.plan import pipeline_file, read_plan, versioned
from oncoflow.pipeline.preselection import note_markers, preselection
from oncoflow.pipeline.run_record import RunRecord
from oncoflow.pipeline.workspace import Workspace
from oncoflow.provenance import provenance
from oncoflow.report import rendered
from oncoflow.report.drawing import drawing, figure_svg
from oncoflow.report.panel_sheet import panel_workbook
from oncoflow.report.subject import Subject
from oncoflow.report.verdict import on_test_split
from oncoflow.scoring.loading import load_model
from oncoflow.scoring.self_check import require_scorable
from oncoflow.statistics.folds import FINAL
from oncoflow.statistics.held_out import Candidate
from oncoflow.statistics.permutation import p_value
from oncoflow.tables.files.writing import write_tables
from oncoflow.tracking.records import CandidateRecord


def evaluate_stage(workspace: Workspace, name: str) -> None:
    evaluated, stages = open_evaluated(workspace, name), workspace.stages(name)
    winner, layers = evaluated.leaderboard.winner, versioned(evaluated.study, stages).layers
    require_scorable(evaluated.pipelines[winner], evaluated.cohort, layers)
    write_tables(evaluated.tables(), stages / "results")
    if evaluated.study.panel:
        (stages / "results" / "panel.xlsx").write_bytes(panel_workbook(evaluated))
    note_markers(workspace, evaluated)
    page, figures = rendered(evaluated)
    (stages / "results" / "figures").mkdir(exist_ok=True)
    for stem, svg in figures.items():
        (stages / "results" / "figures" / f"{stem}.svg").write_bytes(svg.encode())
    (stages / "results" / "report.html").write_bytes(page.encode())
    _record(evaluated, stages / "summary").write(stages)
    write_json(sample_digests(evaluated.cohort), stages / "summary" / "sample_digests.json")


def open_evaluated(workspace: Workspace, name: str) -> EvaluatedStudy:
    plan, stages = read_plan(workspace, name, "evaluate"), workspace.stages(name)
    study, trusted = plan.study, plan.study.trusted()
    cohort, training = load_cohort(stages / "cohort"), storage.load(stages / "training.zip")
    candidates = map(Candidate._make, training.predictions.groupby(list(Candidate._fields)).groups)
    return EvaluatedStudy(
        name=name,
        study=study,
        seed=plan.seed,
        cohort=cohort,
        fold_markers=storage.load(stages / "features" / "markers.zip"),
        training=training,
        pipelines={key: load_model(pipeline_file(stages, *key), trusted=trusted) for key in candidates},
        provenance=provenance(fingerprint(plan.inputs), plan.seed) | {"code version": plan.code},
        from_history=tuple(preselection(workspace, study, cohort)),
        validation_cohorts={
            other: load_cohort(stages / "cohort" / other)
            for other, settings in study.cohorts.items()
            if settings.role == "validation"
        },
    )


def _record(evaluated: EvaluatedStudy, folder: Path) -> RunRecord:
    outcome, leaderboard = evaluated.cohort.design.outcome, evaluated.leaderboard
    candidates = [_candidate(evaluated, row, folder) for row in leaderboard.table.to_dict("records")]
    score = candidates[0].metrics[outcome.metric]
    metrics = {outcome.metric: score} | leaderboard.corrected.columns(f"corrected_{outcome.metric}")
    if evaluated.training.permuted_scores:
        metrics["permutation_p"] = p_value(score, evaluated.training.permuted_scores)
    for row in evaluated.by_cohort.to_dict("records"):
        figures = {name: row[name] for name in outcome.judged_on_test(evaluated.cohort.design)}
        metrics |= {
            f"cohort.{row['cohort']}.{row['model']}.{name}": value
            for name, value in figures.items()
            if isfinite(value)
        }
    described = outcome.described(next(iter(evaluated.pipelines.values())).decision)
    return RunRecord(
        shown={metric: outcome.metrics[metric] for metric in outcome.summarised},
        metrics=metrics,
        on_test_split=on_test_split(Subject(evaluated)),
        warnings=[finding.message for finding in evaluated.findings if finding.level == "warning"],
        samples=len(evaluated.cohort.training),
        candidates=candidates,
        predicted={key: ", ".join(map(str, values)) for key, values in described.items()},
    )


def _candidate(evaluated: EvaluatedStudy, row: dict, summary: Path) -> CandidateRecord:
    """Also writes the files that are logged with it."""
    candidate, study, trials = (
        Candidate(row["model"], row["feature_set"]),
        evaluated.study,
        evaluated.training.trials,
    )
    views, folder = study.views_by_feature_set()[candidate.feature_set], summary / ".".join(candidate)
    trials = trials[(trials["model"] == candidate.model) & trials["view"].isin(list(map(str, views)))]
    write_tables({"tuning.csv": trials} if len(trials) else {}, folder)
    with drawing():
        curve = evaluated.cohort.design.outcome.chapters.curve(evaluated.leaderboard.own[candidate])
        (folder / f"{curve.name}.svg").write_text(figure_svg(curve.content), "utf-8")
    parameters: dict[str, str] = {}
    for view in views if candidate.model != PANEL else []:
        tuned = evaluated.training.parameters[candidate.model, view]
        chosen = build_estimator(study, candidate.model, tuned, evaluated.seed).get_params()
        prefix = f"{view}." if len(views) > 1 else ""
        parameters |= {prefix + key: str(value) for key, value in chosen.items() if not hasattr(value, "fit")}
    metrics = {key: value for key, value in row.items() if isinstance(value, int | float)}
    return CandidateRecord(
        **candidate._asdict(),
        parameters=parameters,
        metrics=metrics | evaluated.pipelines[candidate].decision.figures(),
        losses={
            view: list(losses) for view, losses in trials[trials["fold"] == FINAL].groupby("view")["loss"]
        },
    )
