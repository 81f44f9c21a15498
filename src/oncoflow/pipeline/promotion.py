"""The gates that a model must pass to become the champion."""

from dataclasses import dataclass, replace

import pandas as pd
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from oncoflow.cohort import Cohort
from oncoflow.evaluation.fits import Fitter
from oncoflow.evaluation.metrics import auc
from oncoflow.evaluation.training import out_of_fold
from oncoflow.evaluation.workers import Workers
from oncoflow.pipeline.fitting import open_study
from oncoflow.pipeline.workspace import Workspace
from oncoflow.scoring.assembly import patient_digest
from oncoflow.study import Promotion, Study
from oncoflow.tracking.registry import CHAMPION, Registry, recipe_of


@dataclass(frozen=True)
class Gate:
    passed: bool
    finding: str

    def __str__(self) -> str:
        return f"{'Passed' if self.passed else 'Failed'}: {self.finding}"


@dataclass(frozen=True)
class Ruling:
    """`decision` is promoted, forced, refused, or unchanged for a version that is champion already."""

    version: int
    decision: str
    reasons: list[str]


def promote(workspace: Workspace, name: str, *, which: str | int, force: bool, workers: Workers) -> Ruling:
    """Judge a version, record the ruling on it, and crown it if it passes. Today's data must be ingested."""
    registry = workspace.registry(name)
    challenger, settings = registry.version(which), workspace.params([name]).studies[name].promotion
    number, reigning = int(challenger.version), registry.aliases().get(CHAMPION)
    if number == reigning:
        return Ruling(number, "unchanged", ["It is the champion already."])
    gates = _own_gates(*registry.origin(challenger), settings)
    if reigning is not None:
        fitter, cohort, _ = open_study(workspace, name, "train")
        pair = [challenger, registry.version(reigning)]
        gates.append(
            _head_to_head(registry, pair, fitter, cohort, tolerance=settings.tolerance, workers=workers)
        )
    passed = all(gate.passed for gate in gates)
    ruling = Ruling(
        number, "forced" if force else "promoted" if passed else "refused", [str(gate) for gate in gates]
    )
    if passed or force:
        # Proves that it loads before anything is served from it.
        registry.classifier(challenger)
        registry.crown(challenger)
    registry.record(challenger, ruling.decision, ruling.reasons)
    return ruling


def _own_gates(candidate: Run, study: Run, settings: Promotion) -> list[Gate]:
    # The corrected bound is the winner's; a lesser candidate must not borrow it.
    low = min(study.data.metrics["corrected_auc_low"], candidate.data.metrics["auc_low"])
    warnings = study.data.tags["audit_warnings"]
    finding = f"the AUC's corrected lower bound is {low:.3f}; min_auc_low is {settings.min_auc_low}."
    gates = [Gate(low >= settings.min_auc_low, finding)]
    if settings.clean_audit:
        clean = warnings == "none"
        gates.append(Gate(clean, "the audit is clean." if clean else f"the audit warns. {warnings}"))
    return gates


def _head_to_head(
    registry: Registry,
    pair: list[ModelVersion],
    fitter: Fitter,
    cohort: Cohort,
    *,
    tolerance: float,
    workers: Workers,
) -> Gate:
    classifiers, classes = [registry.classifier(version) for version in pair], cohort.design.classes
    for version, classifier in zip(pair, classifiers, strict=True):
        kinds = {layer: options.kind for layer, options in fitter.study.layers.items()}
        same_layers = all(
            kinds.get(layer) == own["options"]["kind"] for layer, own in classifier.layers.items()
        )
        if set(classifier.classes) != set(classes) or not same_layers:
            return Gate(False, f"version {version.version} has other classes or layers than today's study.")
    if len(cohort.gate):
        trained_on = {patient for classifier in classifiers for patient in classifier.patients}
        unseen = cohort.gate[~cohort.design.patients.loc[cohort.gate].map(patient_digest).isin(trained_on)]
        layers = {
            name: layer.values[layer.values.index.isin(unseen)] for name, layer in cohort.layers.items()
        }
        scores = [classifier.score_samples(layers).dropna(subset="predicted") for classifier in classifiers]
        basis = "gate samples that neither was trained on"
    else:
        scores = [_cross_validated(registry, version, fitter, cohort, workers) for version in pair]
        basis = "training samples, with both recipes cross-validated on today's folds"
    shared = pd.Index(scores[0]["sample"]).unique().intersection(scores[1]["sample"])
    if cohort.design.labels.loc[shared].nunique() < len(classes):
        return Gate(False, f"the {len(shared)} {basis} do not cover every class.")
    rows = [table[table["sample"].isin(shared)] for table in scores]
    new, old = (
        auc(
            cohort.design.labels.cat.codes.loc[table["sample"]].to_numpy(),
            table[[f"p_{name}" for name in classes]].to_numpy(),
        )
        for table in rows
    )
    finding = f"AUC {new:.4f} against the champion's {old:.4f}, on {len(shared)} {basis}."
    return Gate(new >= old - tolerance - 1e-12, finding)


def _cross_validated(
    registry: Registry, version: ModelVersion, fitter: Fitter, cohort: Cohort, workers: Workers
) -> pd.DataFrame:
    """A version's recipe (feature options, views, model and tuning) on today's data and folds."""
    then, today = Study.model_validate(recipe_of(registry.store, version.run_id)["study"]), fitter.study
    tags = registry.origin(version)[0].data.tags
    model, feature_set = tags["model"], tags["feature_set"]
    views = then.views_by_feature_set()[feature_set]
    # Its files are gone or replaced, so options that name one are today's.
    layers = {
        name: then.layers[name].model_copy(
            update={
                key: getattr(today.layers[name], key) or path
                for key, path in then.layers[name].paths().items()
            }
        )
        for name in {view.layer for view in views}
    }
    recipe = then.model_copy(
        update={
            "layers": layers,
            "models": (model,),
            "feature_sets": {feature_set: tuple(str(view) for view in views)},
            "evaluation": today.evaluation,
        }
    )
    rival = replace(fitter, study=recipe, feature_folder=fitter.fit_folder)
    return out_of_fold(rival, cohort.training, cohort.batches, workers)
