"""The gates that notice damaged labels."""

import numpy as np
import pandas as pd
from scipy import special

from oncoflow.cohort import Design
from oncoflow.errors import some
from oncoflow.outcomes.classes.decision import ClassDecision
from oncoflow.scoring.gates import MOST_CHANGED, MOST_LOST, SURPRISE, Gate, OutcomeGates

_FURTHER_ERRORS = 0.08
_FEWEST_PER_CLASS = 3


class ClassGates(OutcomeGates):
    def obstacle(self, decision: ClassDecision, design: Design) -> str | None:
        if set(decision.classes) == set(design.classes):
            return None
        own, today = (some(side.classes, limit=8) for side in (decision, design))
        return f"has the classes {own}, and today's are {today}."

    def known(self, then: pd.DataFrame, now: pd.DataFrame, slack: float) -> list[Gate]:
        """Corrections mostly agree with what the champion predicted out of fold, and slips mostly do not."""
        both = then.index.intersection(now.index)
        changed = both[then.loc[both, "label"] != now.loc[both, "label"]]
        if changed.empty:
            return [Gate(True, f"none of the {len(both)} known samples has changed its label.")]
        before, after = (_chances(then.loc[changed], side.loc[changed, "label"]) for side in (then, now))
        against = int((after <= before).sum())
        few_slips = against <= slack * np.sqrt(len(both)) / 2
        # A sign test: the changes agree with the champion more often than a coin would.
        mended = len(changed) - 2 * against > 1.3 * np.sqrt(len(changed))
        passed = (few_slips or mended) and len(changed) <= slack * MOST_CHANGED * len(both)
        finding = (
            f"{len(changed)} of {len(both)} known samples changed their label ({some(changed)}), "
            f"{against} of them to a class that the champion finds less likely."
        )
        return [Gate(bool(passed), finding)]

    def shortfall(self, then: pd.DataFrame, now: pd.DataFrame, slack: float) -> str | None:
        # A corrected label is no loss to the class that it leaves.
        labels = then["label"].reindex(now.index).fillna(now["label"])
        for name, count in then["label"].value_counts().items():
            if (left := (labels == name).sum()) < (1 - slack * MOST_LOST) * count:
                return f"class {name!r} has {left} training samples against the champion's {count}."
        return None

    def as_promised(
        self, then: pd.DataFrame, scores: pd.DataFrame, design: Design, *, known: bool, slack: float
    ) -> Gate:
        """Each sample is ranked among the out-of-fold samples of its class, so prevalence does not count.

        The ranks are pooled by Fisher's method.
        """
        promised = pd.Series(_chances(then, then["label"]), index=then.index)
        error_rates = (then["predicted"] != then["label"]).groupby(then["label"]).mean()
        labels = design.labels.astype(object)
        chances, ranks = _chances(scores, labels), np.ones(len(scores))
        for name, peers in promised.groupby(then["label"]):
            own = (labels == name).to_numpy()
            ranks[own] = (np.searchsorted(np.sort(peers), chances[own], "right") + 1) / (len(peers) + 1)
        worth = 1 / (1 / len(scores) + 1 / len(then))
        p_value = special.gammaincc(worth, -worth * np.log(ranks).mean())
        wrong, expected = (scores["predicted"] != labels).sum(), labels.map(error_rates).sum()
        finding = (
            f"the champion miscalls {wrong} of {len(scores)} {'known' if known else 'new'} samples, "
            f"where {expected:.1f} errors were expected."
        )
        if p_value < SURPRISE**slack and wrong - expected > max(_FURTHER_ERRORS * len(scores), 1):
            return Gate(False, f"{finding} Do their labels belong to their values?")
        return Gate(True, finding)

    def lack(self, design: Design) -> str | None:
        too_few = design.patients_per_class.min() < _FEWEST_PER_CLASS
        return f"{_FEWEST_PER_CLASS} patients of some class" if too_few else None


def _chances(scores: pd.DataFrame, labels: pd.Series) -> np.ndarray:
    """The probability that each row gives to its label."""
    probabilities = scores.filter(regex="^p_")
    columns = probabilities.columns.get_indexer([f"p_{name}" for name in labels])
    return probabilities.to_numpy(dtype=float)[np.arange(len(scores)), columns]
