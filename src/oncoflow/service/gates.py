"""The gates between a challenger and a champion: has the data been damaged, and is the model worse?

A cohort that only grows changes every figure a little, so each gate allows for chance. `slack` multiplies
what is allowed; it is 1 against the champion, and more against one of long ago.
"""

import numpy as np
import pandas as pd

from oncoflow.errors import counted
from oncoflow.scoring.gates import Gate
from oncoflow.service.contenders import Hearing
from oncoflow.statistics.comparisons import paired_test
from oncoflow.statistics.held_out import Candidate, by_candidate
from oncoflow.statistics.intervals import NORMAL_QUANTILE

_LOST_SAMPLES = 0.1
_UNSCORED = 0.05
# In within-class deviations a feature. The same samples should not move at all; new ones may be a new batch.
_SHIFT_OF_KNOWN, _SHIFT_OF_NEW = 0.35, 1.0
# Standard errors by which a challenger may trail. On the champion's own folds only the recipe can differ.
_ERRORS_ALLOWED, _ERRORS_ALLOWED_ON_THE_SAME_FOLDS = 2.5, 1.0
_NEGLIGIBLE_LOSS = 0.005


def all_passed(gates: list[Gate]) -> bool:
    return all(gate.passed for gate in gates)


def data_gates(new: Hearing, old: Hearing, *, slack: float = 1) -> list[Gate]:
    """Whether the challenger's data are the champion's, grown or slightly corrected."""
    return [
        *new.cohort.design.outcome.gates.known(old.record, new.record, slack),
        _numbers(new, old, slack),
        *layer_gates(new, old, slack=slack),
        _as_promised(old, slack),
    ]


def layer_gates(new: Hearing, old: Hearing, *, slack: float = 1) -> list[Gate]:
    """Whether features and units are as they were. The scale is told only from samples that can be scored."""
    files = _same_files(new, old)
    return [files, _scale(new, old, slack)] if files.passed else [files]


def model_gates(new: Hearing, old: Hearing, *, tolerance: float) -> list[Gate]:
    """Whether the challenger ranks today's patients as well as the champion, and is as well calibrated."""
    cohort, shared = new.cohort, new.held_out.index.intersection(old.held_out.index)
    outcome = cohort.design.outcome
    training, unseen = shared.intersection(cohort.training), shared.intersection(old.unseen)
    fresh, gate = (
        unseen.intersection(cohort.training),
        unseen.intersection(cohort.gate).intersection(new.unseen),
    )
    given = ["fold", *outcome.truth(cohort.design)]
    same_folds = new.record[given].sort_index().equals(old.record[given].sort_index())
    everyone = "training samples, cross-validated or scored as new"
    # The last item says whether having too few samples fails the gate.
    comparisons = [
        (outcome.metric, gate, "gate samples that neither was trained on", len(cohort.gate) > 0),
        (outcome.metric, fresh, "samples of patients that the champion never saw", False),
        (outcome.metric, training, everyone, True),
        ("brier", training, everyone, False),
    ]
    gates = []
    for metric, samples, basis, needed in comparisons:
        if lack := outcome.gates.lack(cohort.design.of(samples)):
            gates += [Gate(False, f"the {len(samples)} {basis} lack {lack}.")] if needed else []
            continue
        ours, theirs, error = _compared(new, old, samples, metric)
        if np.isnan(ours - theirs) and not needed:
            continue
        ranks = metric == outcome.metric
        errors = _ERRORS_ALLOWED_ON_THE_SAME_FOLDS if same_folds and ranks else _ERRORS_ALLOWED
        allowed = tolerance + max(errors * error, _NEGLIGIBLE_LOSS)
        name, loss = outcome.metrics[metric], theirs - ours if ranks else ours - theirs
        finding = f"{name} {ours:.4f} against the champion's {theirs:.4f}, on {len(samples)} {basis}"
        if samples is gate and ours < 0.5:
            gates.append(Gate(False, f"{finding}. That is worse than chance: check their outcomes."))
        else:
            gates.append(Gate(loss <= allowed, f"{finding}; it may be worse by {allowed:.4f}."))
    return gates


def _compared(new: Hearing, old: Hearing, samples: pd.Index, metric: str) -> tuple[float, float, float]:
    """The challenger's figure, the champion's, and the standard error of their difference."""
    design = new.cohort.design.of(samples)
    # Both are judged on the champion's results, should the challenger give others.
    recast, columns = design.outcome.gates.recast, old.held_out.columns
    rows = pd.concat(
        recast(side.held_out.loc[samples], side.record, columns).assign(sample=samples, model=name)
        for name, side in [("new", new), ("old", old)]
    )
    scored = by_candidate(rows.assign(feature_set="", repeat=0), design)
    ours, theirs = (scored[Candidate(name, "")].estimate(metric) for name in ("new", "old"))
    gap = paired_test([ours], [theirs])
    return ours.value, theirs.value, float(np.nan_to_num((gap.high - gap.difference) / NORMAL_QUANTILE))


def _numbers(new: Hearing, old: Hearing, slack: float) -> Gate:
    finding = f"{len(new.record)} training samples against the champion's {len(old.record)}"
    if len(new.record) < (1 - slack * _LOST_SAMPLES) * len(old.record):
        return Gate(False, f"only {finding}. Was a file cut short?")
    shortfall = new.cohort.design.outcome.gates.shortfall(old.record, new.record, slack)
    return Gate(shortfall is None, shortfall or f"{finding}.")


def _same_files(new: Hearing, old: Hearing) -> Gate:
    """Today's files must suit both models, and suit the challenger without the columns that they gained."""
    ours, theirs = (pd.concat([side.on_known.scores, side.on_new.scores]) for side in (new, old))
    # Only a table's model reads every column, and so remembers which there were.
    columns = {
        name: layer.featurizer.inputs_
        for name, layer in old.pipeline.layers.items()
        if layer.options["kind"] == "table"
        and name in new.pipeline.layers
        and not new.pipeline.layers[name].featurizer.inputs_.isin(layer.featurizer.inputs_).all()
    }
    as_before = new.score(ours.index, columns).scores if columns else ours
    trials = [
        (theirs, ours, "the champion cannot score {} that the challenger can"),
        (as_before, theirs, "the challenger cannot score {} as the champion gets them"),
    ]
    call = new.pipeline.decision.call
    for scores, other, fault in trials:
        scorable = other.index[other[call].notna()].intersection(scores.index)
        for group in (scorable.intersection(old.known), scorable.intersection(old.new)):
            refusals = scores.loc[group].loc[lambda rows: rows[call].isna(), "status"]
            # One odd patient is no damage, unless nobody else came.
            if len(refusals) > min(1 + _UNSCORED * len(group), max(len(group) - 1, 0)):
                example = f"{refusals.index[0]!r} is {refusals.iloc[0]}"
                return Gate(False, f"{fault.format(counted(len(refusals), 'sample'))}; {example}.")
    return Gate(True, "the challenger and the champion score the same files.")


def _scale(new: Hearing, old: Hearing, slack: float) -> Gate:
    batches = [
        (old.on_known, _SHIFT_OF_KNOWN, "known samples", "champion"),
        (old.on_new, _SHIFT_OF_NEW, "new samples", "champion"),
        (new.on_known, _SHIFT_OF_KNOWN, "known samples", "challenger"),
    ]
    for batch, limit, who, model in batches:
        novelty = batch.scores["novelty"].dropna()
        if novelty.empty:
            continue
        where = f"the {model}'s training data. Were the units or the normalisation changed?"
        # The mean of a few samples strays by chance, and far where features are correlated.
        if batch.drift > slack * np.sqrt(limit**2 + 8 / len(novelty)):
            return Gate(False, f"the {len(novelty)} {who} lie {batch.drift:.2g} SD a feature from {where}")
        if (far := (novelty > 1.5 * slack).sum()) > 2 + len(novelty) / 3:
            return Gate(False, f"{far} of the {len(novelty)} {who} are unlike {where}")
    return Gate(True, "the values are on the champion's scale.")


def _as_promised(old: Hearing, slack: float) -> Gate:
    """Whether the stored champion does as well on today's samples as its cross-validation promised."""
    design, gate = (
        old.cohort.design,
        Gate(True, "the champion scores no sample whose outcome it could doubt."),
    )
    for batch, known in [(old.on_known, True), (old.on_new, False)]:
        scores = batch.scores.dropna(subset=old.pipeline.decision.call)
        if gate.passed and len(scores):
            own = design.of(scores.index)
            gate = design.outcome.gates.as_promised(old.record, scores, own, known=known, slack=slack)
    return gate
