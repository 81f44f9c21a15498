"""A study's report: one offline HTML page, and its figures as SVG files."""

from oncoflow.engine.evaluation import EvaluatedStudy
from oncoflow.report.drawing import drawing
from oncoflow.report.page import render
from oncoflow.report.sections import all_sections
from oncoflow.report.subject import Subject
from oncoflow.report.verdict import headline_figures, verdict


def rendered(evaluated: EvaluatedStudy) -> tuple[str, dict[str, str]]:
    """The page, and each figure's SVG by file stem. Equal input gives equal text."""
    subject = Subject(evaluated)
    with drawing():
        return render(
            all_sections(subject),
            study=evaluated.name,
            outline=subject.outline,
            headlines=headline_figures(subject),
            verdict=verdict(subject),
            findings=evaluated.findings,
        )
