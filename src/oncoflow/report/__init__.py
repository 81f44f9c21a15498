"""A study's report: one offline HTML page, and its figures as SVG files."""

from pathlib import Path

from oncoflow.audit.findings import Finding
from oncoflow.evaluation.leaderboard import Summary
from oncoflow.evaluation.results import StudyResults
from oncoflow.report.drawing import drawing, figure_svg
from oncoflow.report.page import render
from oncoflow.report.sections import all_sections
from oncoflow.report.subject import Subject
from oncoflow.report.verdict import headline_figures, verdict

__all__ = ["figure_svg", "write_report"]


def write_report(results: StudyResults, summary: Summary, findings: list[Finding], folder: Path) -> None:
    """Write folder/report.html and replace folder/figures/*.svg. Equal input gives equal bytes."""
    subject = Subject(results, summary)
    with drawing():
        page, figures = render(
            all_sections(subject),
            study=results.name,
            outline=subject.outline,
            headlines=headline_figures(subject, findings),
            verdict=verdict(subject, findings),
            findings=sorted(findings, key=lambda finding: finding.level != "warning"),
        )
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    for stale in (folder / "figures").glob("*.svg"):
        stale.unlink()
    for name, svg in figures.items():
        (folder / "figures" / f"{name}.svg").write_bytes(svg.encode())
    (folder / "report.html").write_bytes(page.encode())
