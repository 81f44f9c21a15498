"""What `fit_study` gives."""

from html import escape
from pathlib import Path

import pandas as pd

from oncoflow.engine.evaluation import EvaluatedStudy
from oncoflow.errors import InputError
from oncoflow.files import replacing
from oncoflow.scoring.pipeline import FittedPipeline
from oncoflow.statistics.held_out import Candidate


class StudyResult:
    """A fitted study. Printed, or shown in a notebook, it gives the verdict, the warnings and the ranking.

    Attributes
    ----------
    leaderboard, predictions, markers
        As the files of those names in results/STUDY.
    panel
        As panel.csv; empty unless the study has a `panel`, which is then its `model`.
    audit
        A row for each finding, warnings first.
    model
        The winner, fitted on all training samples: what a run would register.
    corrected
        The winner's AUC, corrected for its having been picked: `value, low, high`. It is the figure to quote.

    Examples
    --------
    >>> result = oncoflow.fit_study(study)
    >>> result.corrected.low > 0.5
    True
    >>> result.write_report(folder / "report.html").name
    'report.html'
    """

    def __init__(self, evaluated: EvaluatedStudy) -> None:
        self._evaluated = evaluated
        self.leaderboard = evaluated.leaderboard.table
        self.predictions = evaluated.training.predictions
        self.markers = evaluated.markers
        self.panel = evaluated.panel
        self.audit = evaluated.audit
        self.corrected = evaluated.leaderboard.corrected
        self.model = evaluated.pipelines[evaluated.leaderboard.winner]

    @property
    def models(self) -> dict[Candidate, FittedPipeline]:
        """The final fit of every row of the leaderboard, by (model, feature set)."""
        return dict(self._evaluated.pipelines)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table that a run writes, by its path in results/STUDY."""
        return self._evaluated.tables()

    @property
    def verdict(self) -> str:
        """The report's opening paragraph."""
        from oncoflow.report.subject import Subject
        from oncoflow.report.verdict import verdict

        return " ".join(verdict(Subject(self._evaluated)))

    def write_report(self, path: str | Path) -> Path:
        """Write the report as one HTML file.

        Parameters
        ----------
        path
            The file, or an existing folder for report.html.

        Returns
        -------
        The file's path.
        """
        from oncoflow.report import rendered

        file = Path(path, "report.html") if Path(path).is_dir() else Path(path)
        if file.exists() and file.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{file} exists and is no HTML file. Choose another name for the report.")
        page, _ = rendered(self._evaluated)
        with replacing(file) as draft:
            draft.write_bytes(page.encode())
        return file

    def write_panel(self, path: str | Path) -> Path:
        """Write the panel as a spreadsheet with live formulas.

        Parameters
        ----------
        path
            The .xlsx file, or an existing folder for panel.xlsx.

        Returns
        -------
        The file's path.
        """
        from oncoflow.report.panel_sheet import panel_workbook

        if self.panel.empty:
            raise InputError("This study has no panel. Ask for one with 'panel': {'size': 10}.")
        file = Path(path, "panel.xlsx") if Path(path).is_dir() else Path(path)
        if file.suffix.lower() != ".xlsx":
            raise InputError(f"{file} is no name for a spreadsheet. Choose one that ends in .xlsx.")
        with replacing(file) as draft:
            draft.write_bytes(panel_workbook(self._evaluated))
        return file

    def __repr__(self) -> str:
        return "\n\n".join([self.verdict, *self._warnings(), self._ranking().to_string(index=False)])

    def _repr_html_(self) -> str:
        warnings = "".join(f"<p><strong>{escape(warning)}</strong></p>" for warning in self._warnings())
        return f"<p>{escape(self.verdict)}</p>{warnings}{self._ranking().to_html(index=False, border=0)}"

    def _warnings(self) -> list[str]:
        return [f"Warning: {message}" for message in self.audit["message"][self.audit["level"] == "warning"]]

    def _ranking(self) -> pd.DataFrame:
        first, *others = self._evaluated.cohort.design.outcome.summarised
        return self.leaderboard[
            ["model", "feature_set", first, f"{first}_low", f"{first}_high", *others]
        ].round(3)
