"""Which champions a challenger is judged against. Nothing here knows of MLflow."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from oncoflow.cohort import Cohort
from oncoflow.errors import some
from oncoflow.pipeline.digests import sample_digests
from oncoflow.scoring.gates import Gate
from oncoflow.service.contenders import Contender, Hearing
from oncoflow.service.gates import all_passed, data_gates, layer_gates, model_gates

Member = TypeVar("Member")
_FOREBEARS_SLACK = 2
_RECENT_STEPS = 3


class Judgement(NamedTuple):
    """`mended` says that the gates are those against an earlier champion."""

    gates: list[Gate]
    mended: bool = False


def forebears_in(line: Sequence[Member]) -> list[Member]:
    """Of champions that followed one another through the gates, the first and a recent one."""
    return [line[at] for at in sorted({0, max(len(line) - 1 - _RECENT_STEPS, 0)} - {len(line) - 1})]


def judge(
    challenger: Contender,
    champion: Contender,
    cohort: Cohort,
    *,
    tolerance: float = 0.0,
    forebears: Iterable[Contender] = (),
    overruled: Iterable[Contender] = (),
    stand_in: Contender | None = None,
) -> Judgement:
    """The gates of a challenger against a champion, on today's cohort.

    forebears
        Earlier champions that led to this one through the gates. Small steps, each of which would pass,
        add up against them.
    overruled
        The champions, latest first, that gave way to this one without the gates. Data that fail against
        the champion and agree with one of these were mended, and are judged against that one.
    stand_in
        A model of the champion's run that reads the challenger's layers, where the champion does not.
    """
    if obstacle := _obstacle(challenger, cohort):
        return Judgement([obstacle])
    hear = partial(Hearing, cohort=cohort, digests=sample_digests(cohort))
    new = hear(challenger)

    def against(rival: Contender, slack: float = 1) -> tuple[bool, list[Gate]]:
        """Whether the data agree, and every gate. Models of different data are not compared."""
        if obstacle := _obstacle(rival, cohort):
            return False, [obstacle]
        old = hear(rival)
        gates = data_gates(new, old, slack=slack)
        if not all_passed(gates):
            return False, gates
        return True, gates + model_gates(new, old, tolerance=slack * tolerance)

    agrees, gates = against(champion)
    if not agrees:
        for earlier in overruled:
            mended, others = against(earlier)
            if mended:
                finding = (
                    f"the data agree again with version {earlier.version}, which stands for the champion "
                    f"here, since version {champion.version} replaced it without passing the gates."
                )
                return Judgement([Gate(True, finding), *others], mended=True)
    if stand_in and all_passed(gates):
        found = [obstacle] if (obstacle := _obstacle(stand_in, cohort)) else layer_gates(new, hear(stand_in))
        gates += [gate for gate in found if not gate.passed]
    for forebear in forebears:
        # One that reads other layers than today's has nothing to say.
        if all_passed(gates) and not _obstacle(forebear, cohort):
            since = f"small changes have added up since version {forebear.version}. Against that champion,"
            found = against(forebear, _FOREBEARS_SLACK)[1]
            gates += [Gate(False, f"{since} {gate.finding}") for gate in found if not gate.passed]
    return Judgement(gates)


def _obstacle(contender: Contender, cohort: Cohort) -> Gate | None:
    """The failed gate of a model that cannot be tried on this cohort at all."""
    pipeline, name = contender.pipeline, f"version {contender.version}"
    if (kind := pipeline.decision.outcome) != cohort.design.kind:
        return Gate(False, f"{name} predicts {kind}, and today's study is of {cohort.design.kind}.")
    if obstacle := pipeline.outcome.gates.obstacle(pipeline.decision, cohort.design):
        return Gate(False, f"{name} {obstacle}")
    if missing := sorted(pipeline.layers.keys() - cohort.layers.keys()):
        return Gate(False, f"{name} reads layer {some(missing)}, which today's study lacks.")
    return None
