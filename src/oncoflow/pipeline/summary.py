"""What the evaluate stage leaves for the register stage."""

from pathlib import Path
from typing import Any

from oncoflow.audit.findings import Finding
from oncoflow.evaluation.fits import build_estimator
from oncoflow.evaluation.folds import FINAL
from oncoflow.evaluation.leaderboard import Summary
from oncoflow.evaluation.permutation import p_value
from oncoflow.evaluation.results import StudyResults
from oncoflow.files import write_json
from oncoflow.report import figure_svg
from oncoflow.report.roc import roc_figure
from oncoflow.report.subject import Subject
from oncoflow.report.verdict import on_test_split
from oncoflow.tables.writing import write_tables


def write_summary(
    results: StudyResults, summary: Summary, findings: list[Finding], training: dict, folder: Path
) -> None:
    """All that the register stage needs, so that it loads none of the science."""
    predictions, trials = results.predictions, results.trials
    candidates = []
    for row in summary.leaderboard.to_dict("records"):
        model, feature_set = row["model"], row["feature_set"]
        views = results.study.views_by_feature_set()[feature_set]
        own_trials = trials[(trials["model"] == model) & trials["view"].isin([str(view) for view in views])]
        own_folder = folder / f"{model}.{feature_set}"
        write_tables({"tuning.csv": own_trials} if len(own_trials) else {}, own_folder)
        rows = predictions[(predictions["model"] == model) & (predictions["feature_set"] == feature_set)]
        (own_folder / "roc.svg").write_text(
            figure_svg(roc_figure(rows, results.cohort.design.classes)), "utf-8"
        )
        parameters: dict[str, Any] = {}
        for view in views:
            chosen = build_estimator(
                model, training["fits"][model, *view]["parameters"], results.seed
            ).get_params()
            prefix = f"{view}." if len(views) > 1 else ""
            parameters |= {
                prefix + key: str(value) for key, value in chosen.items() if not hasattr(value, "fit")
            }
        metrics = {key: value for key, value in row.items() if isinstance(value, int | float)}
        if (model, feature_set) in results.thresholds:
            metrics["threshold"] = results.thresholds[model, feature_set]
        final_trials = own_trials[own_trials["fold"] == FINAL]
        candidates.append(
            {
                "model": model,
                "feature_set": feature_set,
                "parameters": parameters,
                "metrics": metrics,
                "losses": {view: list(losses) for view, losses in final_trials.groupby("view")["loss"]},
            }
        )
    overall = {
        key: getattr(summary, key) for key in ("corrected_auc", "corrected_auc_low", "corrected_auc_high")
    }
    if results.permuted_aucs:
        overall["permutation_p"] = p_value(candidates[0]["metrics"]["auc"], results.permuted_aucs)
    content = {
        "metrics": {key: float(value) for key, value in overall.items()},
        "on_test_split": list(on_test_split(Subject(results, summary))),
        "warnings": [finding.message for finding in findings if finding.level == "warning"],
        "samples": len(results.cohort.training),
        "classes": results.cohort.design.classes,
        "candidates": candidates,
    }
    write_json(content, folder / "summary.json")
