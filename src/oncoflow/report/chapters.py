"""What a report asks of a kind of outcome."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from oncoflow.panels import Panel
    from oncoflow.report.page import Section
    from oncoflow.report.subject import Subject
    from oncoflow.scoring.validation import Validation
    from oncoflow.statistics.added_value import AddedValue


class Chapters(ABC):
    """`loss` names what tuning minimises, and `at_chance` says what a score of 0.5 leaves unshown.

    `without_a_call` says how `Outcome.counting_failures` treats such a sample.
    """

    loss: ClassVar[str]
    at_chance: ClassVar[str]
    without_a_call: ClassVar[str] = "counts as wrong"

    @abstractmethod
    def task(self, subject: Subject) -> str:
        """What is predicted, in a few words."""

    @abstractmethod
    def metric_name(self, subject: Subject) -> str: ...

    @abstractmethod
    def headlines(self, subject: Subject) -> dict[str, str]:
        """The leaderboard's columns that stand above the verdict, by label."""

    @abstractmethod
    def performance(self, subject: Subject) -> Iterator[str]:
        """The verdict's sentences on the winner's out-of-fold calls."""

    @abstractmethod
    def on_test_split(self, subject: Subject) -> Iterator[str]:
        """The same on the test split, given that there is one."""

    @abstractmethod
    def metric_note(self, subject: Subject) -> str:
        """How to read the leaderboard's metrics."""

    @abstractmethod
    def leaderboard_panels(self, subject: Subject) -> Iterator[Panel]: ...

    @abstractmethod
    def comparison_panels(self, subject: Subject) -> Iterator[Panel]: ...

    def benefit(self, subject: Subject, added: AddedValue) -> Iterator[str]:
        """The verdict's sentences on what omics add to decisions, beyond the metric that ranks."""
        return iter(())

    def benefit_panels(self, subject: Subject, added: AddedValue) -> Iterator[Panel]:
        return iter(())

    @abstractmethod
    def sections(self, subject: Subject) -> Iterator[Section]:
        """Those that follow the comparisons."""

    @abstractmethod
    def methods(self, subject: Subject) -> Iterator[str]:
        """How scores became results, for the methods text."""

    @abstractmethod
    def curve(self, held_out: Any) -> Panel:
        """The one plot that is logged with a candidate."""

    @abstractmethod
    def on_validation(self, validation: Validation) -> Iterator[str]:
        """The verdict's sentences on a stored model's results in another cohort."""

    @abstractmethod
    def validation_sections(self, validation: Validation) -> Iterator[Section]:
        """The plots that go with them."""
