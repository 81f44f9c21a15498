"""The gates between a challenger and a champion: has the data been damaged, and is the model worse?

A cohort that only grows changes every figure a little, so each gate allows for chance. `slack` multiplies
what is allowed; it is 1 against the champion, and more against one of long ago.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from oncoflow.errors import counted, some
from oncoflow.service.contenders import Hearing
from oncoflow.statistics.comparisons import paired_test
from oncoflow.statistics.held_out import Candidate, by_candidate
from oncoflow.statistics.intervals import NORMAL_QUANTILE

_LOST_SAMPLES, _LOST_OF_A_CLASS = 0.1, 0.25
_UNSCORED = 0.05
# In within-class deviations a feature. The same samples should not move at all; new ones may be a new batch.
_SHIFT_OF_KNOWN, _SHIFT_OF_NEW = 0.35, 1.0
_RELABELLED = 0.25
_SURPRISE, _FURTHER_ERRORS = 0.01, 0.08
# Standard errors by which a challenger may trail. On the champion's own folds only the recipe can differ.
_ERRORS_ALLOWED, _ERRORS_ALLOWED_ON_THE_SAME_FOLDS = 2.5, 1.0
_NEGLIGIBLE_LOSS = 0.005
_FEWEST_PER_CLASS = 3


@dataclass(frozen=True)
class Gate:
    passed: bool
    finding: str

    def __str__(self) -> str:
        return f"{'Passed' if self.passed else 'Failed'}: {self.finding}"


def all_passed(gates: list[Gate]) -> bool:
    return all(gate.passed for gate in gates)


def data_gates(new: Hearing, old: Hearing, *, slack: float = 1) -> list[Gate]:
    """Whether the challenger's data are the champion's, grown or slightly corrected."""
    return [
        _known_labels(new, old, slack),
        _numbers(new, old, slack),
        *layer_gates(new, old, slack=slack),
        _fit_of_labels(old, slack),
    ]


def layer_gates(new: Hearing, old: Hearing, *, slack: float = 1) -> list[Gate]:
    """Whether features and units are as they were. The scale is told only from samples that can be scored."""
    files = _same_files(new, old)
    return [files, _scale(new, old, slack)] if files.passed else [files]


def model_gates(new: Hearing, old: Hearing, *, tolerance: float) -> list[Gate]:
    """Whether the challenger ranks today's patients as well as the champion, and is as well calibrated."""
    cohort, shared = new.cohort, new.held_out.index.intersection(old.held_out.index)
    training, unseen = shared.intersection(cohort.training), shared.intersection(old.unseen)
    fresh, gate = (
        unseen.intersection(cohort.training),
        unseen.intersection(cohort.gate).intersection(new.unseen),
    )
    same_folds = new.record[["fold", "label"]].sort_index().equals(old.record[["fold", "label"]].sort_index())
    everyone = "training samples, cross-validated or scored as new"
    # The last item says whether having too few samples fails the gate.
    comparisons = [
        ("auc", gate, "gate samples that neither was trained on", len(cohort.gate) > 0),
        ("auc", fresh, "samples of patients that the champion never saw", False),
        ("auc", training, everyone, True),
        ("brier", training, everyone, False),
    ]
    gates = []
    for metric, samples, basis, needed in comparisons:
        if cohort.design.of(samples).patients_per_class.min() < _FEWEST_PER_CLASS:
            finding = f"the {len(samples)} {basis} lack {_FEWEST_PER_CLASS} patients of some class."
            gates += [Gate(False, finding)] if needed else []
            continue
        ours, theirs, error = _compared(new, old, samples, metric)
        errors = _ERRORS_ALLOWED_ON_THE_SAME_FOLDS if same_folds and metric == "auc" else _ERRORS_ALLOWED
        allowed = tolerance + max(errors * error, _NEGLIGIBLE_LOSS)
        name, loss = ("AUC", theirs - ours) if metric == "auc" else ("Brier score", ours - theirs)
        finding = f"{name} {ours:.4f} against the champion's {theirs:.4f}, on {len(samples)} {basis}"
        if samples is gate and ours < 0.5:
            gates.append(Gate(False, f"{finding}. That is worse than chance: check their labels."))
        else:
            gates.append(Gate(loss <= allowed, f"{finding}; it may be worse by {allowed:.4f}."))
    return gates


def _compared(new: Hearing, old: Hearing, samples: pd.Index, metric: str) -> tuple[float, float, float]:
    """The challenger's figure, the champion's, and the standard error of their difference."""
    design = new.cohort.design.of(samples)
    rows = pd.concat(
        side.held_out.loc[samples].assign(sample=samples, label=design.labels.astype(object), model=name)
        for name, side in [("new", new), ("old", old)]
    )
    scored = by_candidate(rows.assign(feature_set="", repeat=0, fold=""), design)
    ours, theirs = (scored[Candidate(name, "")].estimate(metric) for name in ("new", "old"))
    gap = paired_test([ours], [theirs])
    return ours.value, theirs.value, float(np.nan_to_num((gap.high - gap.difference) / NORMAL_QUANTILE))


def _known_labels(new: Hearing, old: Hearing, slack: float) -> Gate:
    """Corrections mostly agree with what the champion predicted out of fold, and slips mostly do not."""
    both = old.record.index.intersection(new.record.index)
    then, now = old.record.loc[both], new.record.loc[both, "label"]
    changed = both[then["label"] != now]
    if changed.empty:
        return Gate(True, f"none of the {len(both)} known samples has changed its label.")
    before, after = (_chances(then.loc[changed], labels[changed]) for labels in (then["label"], now))
    against = int((after <= before).sum())
    few_slips = against <= slack * np.sqrt(len(both)) / 2
    # A sign test: the changes agree with the champion more often than a coin would.
    mended = len(changed) - 2 * against > 1.3 * np.sqrt(len(changed))
    passed = (few_slips or mended) and len(changed) <= slack * _RELABELLED * len(both)
    return Gate(
        bool(passed),
        f"{len(changed)} of {len(both)} known samples changed their label ({some(changed)}), "
        f"{against} of them to a class that the champion finds less likely.",
    )


def _numbers(new: Hearing, old: Hearing, slack: float) -> Gate:
    then = old.record["label"]
    # A corrected label is no loss to the class that it leaves.
    now = then.reindex(new.record.index).fillna(new.record["label"])
    finding = f"{len(now)} training samples against the champion's {len(then)}"
    if len(now) < (1 - slack * _LOST_SAMPLES) * len(then):
        return Gate(False, f"only {finding}. Was a file cut short?")
    for name, count in then.value_counts().items():
        if (left := (now == name).sum()) < (1 - slack * _LOST_OF_A_CLASS) * count:
            return Gate(False, f"class {name!r} has {left} training samples against the champion's {count}.")
    return Gate(True, f"{finding}.")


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
    for scores, other, fault in trials:
        scorable = other.index[other["predicted"].notna()].intersection(scores.index)
        for group in (scorable.intersection(old.known), scorable.intersection(old.new)):
            refusals = scores.loc[group].loc[lambda rows: rows["predicted"].isna(), "status"]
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


def _fit_of_labels(old: Hearing, slack: float) -> Gate:
    """Whether the stored champion does as well on today's samples as its cross-validation promised.

    Each sample is ranked among the out-of-fold samples of its class, so a change of prevalence does not
    count, and the ranks are pooled by Fisher's method.
    """
    record, findings = old.record, []
    promised = pd.Series(_chances(record, record["label"]), index=record.index)
    error_rates = (record["predicted"] != record["label"]).groupby(record["label"]).mean()
    for batch, who in [(old.on_known, "known"), (old.on_new, "new")]:
        scores = batch.scores.dropna(subset="predicted")
        if scores.empty:
            continue
        labels = old.cohort.design.labels[scores.index].astype(object)
        chances, ranks = _chances(scores, labels), np.ones(len(scores))
        for name, peers in promised.groupby(record["label"]):
            own = (labels == name).to_numpy()
            ranks[own] = (np.searchsorted(np.sort(peers), chances[own], "right") + 1) / (len(peers) + 1)
        worth = 1 / (1 / len(scores) + 1 / len(record))
        p_value = special.gammaincc(worth, -worth * np.log(ranks).mean())
        wrong, expected = (scores["predicted"] != labels).sum(), labels.map(error_rates).sum()
        finding = f"{wrong} of {len(scores)} {who} samples, where {expected:.1f} errors were expected"
        if p_value < _SURPRISE**slack and wrong - expected > max(_FURTHER_ERRORS * len(scores), 1):
            return Gate(False, f"the champion miscalls {finding}. Do their labels belong to their values?")
        findings = [f"the champion miscalls {finding}."]
    return Gate(
        True, findings[0] if findings else "the champion scores no sample whose label it could doubt."
    )


def _chances(scores: pd.DataFrame, labels: pd.Series) -> np.ndarray:
    """The probability that each row gives to its label."""
    probabilities = scores.filter(regex="^p_")
    columns = probabilities.columns.get_indexer([f"p_{name}" for name in labels])
    return probabilities.to_numpy(dtype=float)[np.arange(len(scores)), columns]
