"""Putting a registered version before the gates, and recording the ruling."""

from dataclasses import dataclass

from mlflow import MlflowException
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from oncoflow.config.service import Promotion
from oncoflow.errors import InputError
from oncoflow.files import fingerprint
from oncoflow.ingest.stored import load_cohort
from oncoflow.pipeline.workspace import Workspace
from oncoflow.scoring.gates import Gate
from oncoflow.service.contenders import Contender
from oncoflow.service.gates import all_passed
from oncoflow.service.judging import Judgement, forebears_in, judge
from oncoflow.tracking.history import FORCED, PROMOTED, REFUSED, Entry, History
from oncoflow.tracking.registry import CHALLENGER, CHAMPION, Registry
from oncoflow.tracking.runs import digests_of, predictions_of, shown_metrics, sibling

UNCHANGED, SET_ASIDE = "unchanged", "set aside"


@dataclass(frozen=True)
class Ruling:
    """`decision` is promoted, forced, refused, unchanged or set aside. Failed gates lead the `reasons`."""

    study: str
    version: int
    decision: str
    reasons: list[str]


def promote(
    workspace: Workspace,
    name: str,
    *,
    which: str | int = CHALLENGER,
    force: bool = False,
    unattended: bool = False,
) -> Ruling:
    """Judge a version, record the ruling, and crown it if it passes. Today's data must be ingested.

    Unattended, a person's choice stands, and so does a refusal while its champion and settings do.
    """
    registry = workspace.registry(name)
    challenger, settings = registry.version(which), workspace.params([name]).studies[name].promotion
    if site := challenger.tags.get("site"):
        raise InputError(
            f"Version {challenger.version} is fitted to site {site!r}, so it cannot be the champion of all. "
            f"Use it with --site {site}."
        )
    number, history = int(challenger.version), History(registry)
    if number == registry.aliases().get(CHAMPION):
        return Ruling(name, number, UNCHANGED, ["It is the champion already."])
    lineage = history.lineage()
    data = (workspace.stages(name) / "ingest.json").read_text()
    basis = fingerprint([entry.version for entry in lineage], settings.model_dump(), data)
    if unattended and number in history.set_aside():
        return Ruling(name, number, SET_ASIDE, ["A person withdrew it, or chose another version over it."])
    for entry in history.entries if unattended else []:
        if (entry.version, entry.decision, entry.basis) == (number, REFUSED, basis):
            return Ruling(name, number, REFUSED, entry.reasons)
    # Proves that it loads before anything is served from it.
    contender = _contender(registry, challenger)
    try:
        gates, mended = _against_champions(workspace, history, contender, tolerance=settings.tolerance)
    except (InputError, MlflowException) as error:
        # A champion that cannot be tried must not keep `--force` from replacing it.
        gates, mended = Judgement([Gate(False, f"it cannot be compared with the champion. {error}")])
    gates = _own_gates(*registry.origin(challenger), settings) + gates
    decision = FORCED if force else PROMOTED if all_passed(gates) else REFUSED
    reasons = [str(gate) for gate in sorted(gates, key=lambda gate: gate.passed)]
    history.rule(number, decision, reasons, basis=basis, mended=mended)
    return Ruling(name, number, decision, reasons)


def _own_gates(candidate: Run, study: Run, settings: Promotion) -> list[Gate]:
    # The corrected bound is the winner's; a lesser candidate must not borrow it.
    metric, name = next(iter(shown_metrics(study).items()))
    low = min(study.data.metrics[f"corrected_{metric}_low"], candidate.data.metrics[f"{metric}_low"])
    warnings = study.data.tags["audit_warnings"]
    finding = f"the {name}'s corrected lower bound is {low:.3f}; min_auc_low is {settings.min_auc_low}."
    gates = [Gate(low >= settings.min_auc_low, finding)]
    if settings.clean_audit:
        clean = warnings == "none"
        gates.append(
            Gate(clean, "the audit has no open warning." if clean else f"the audit warns. {warnings}")
        )
    return gates


def _against_champions(
    workspace: Workspace, history: History, challenger: Contender, *, tolerance: float
) -> Judgement:
    registry, lineage, set_aside = history.registry, history.lineage(), history.set_aside()
    if not lineage:
        return Judgement([])

    def load(entry: Entry) -> Contender:
        return _contender(registry, registry.version(entry.version))

    champion, (candidate, _) = load(lineage[-1]), registry.origin(registry.version(challenger.version))
    parent = registry.origin(registry.version(champion.version))[1]
    layers, known = challenger.pipeline.layers.keys(), parent.data.tags["study_layers"].split()
    if layers.isdisjoint(known):
        return Judgement([Gate(False, "the challenger reads none of the layers that the champion is given.")])
    stand_in, baseline = None, champion.pipeline.outcome.baseline
    if layers - champion.pipeline.layers.keys() and (
        run := sibling(registry.store, parent, baseline, candidate.data.tags["feature_set"])
    ):
        stand_in = _from_run(registry, champion.version, run, parent)
    gated = [at for at, entry in enumerate(lineage) if entry.decision == PROMOTED]
    breaks = [at for at, entry in enumerate(lineage) if at not in gated or entry.mended]
    overruled = [entry for entry in lineage[max(gated, default=0) : -1] if entry.version not in set_aside]
    return judge(
        challenger,
        champion,
        load_cohort(workspace.stages(registry.study) / "cohort"),
        tolerance=tolerance,
        forebears=map(load, forebears_in(lineage[max(breaks, default=0) :])),
        overruled=map(load, reversed(overruled)),
        stand_in=stand_in,
    )


def _contender(registry: Registry, version: ModelVersion) -> Contender:
    return _from_run(registry, int(version.version), *registry.origin(version))


def _from_run(registry: Registry, version: int, candidate: Run, parent: Run) -> Contender:
    store = registry.store
    return Contender(
        version,
        registry.pipeline_of(candidate),
        predictions_of(store, candidate),
        digests_of(store, parent),
    )
