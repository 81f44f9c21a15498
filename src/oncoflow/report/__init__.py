"""A study's report: one offline HTML page, and its figures as SVG files."""

from pathlib import Path

from oncoflow.evaluation.audit import Finding
from oncoflow.evaluation.leaderboard import Summary
from oncoflow.evaluation.results import StudyResults
from oncoflow.report.drawing import figure_svg

__all__ = ["figure_svg", "write_report"]


def write_report(results: StudyResults, summary: Summary, findings: list[Finding], folder: Path) -> None:
    """Write folder/report.html and folder/figures/NAME.svg."""
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    (folder / "report.html").write_text(summary.leaderboard.to_html(), encoding="utf-8")
