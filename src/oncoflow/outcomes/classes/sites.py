"""A decision between classes, moved to where a site's classes lie."""

from copy import deepcopy

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import expit, logit, softmax

from oncoflow.errors import InputError
from oncoflow.outcome import AtSite, SiteScores
from oncoflow.outcomes.classes.decision import ClassDecision
from oncoflow.outcomes.classes.mixture import Mixture, Shape, fit_mixture

_FEWEST_FOR_QUANTILE = 10
# Classes this many deviations apart show as groups, even at half the separation.
_DISTINCT, _ONE_GROUP = 4.0, 0.55
_BLURRED, _NEARLY_ALL = 0.7, 0.9


def at_site(decision: ClassDecision, site: SiteScores) -> AtSite:
    means, covariance = _training_shape(decision, site)
    shape = Shape.of(means, covariance)
    mixture = fit_mixture(
        _evidence(decision, decision.predict_proba(site.aligned)),
        shape,
        labels=site.labels,
        shares=None if site.prevalence is None else decision.shares(site.prevalence),
        unaligned=_evidence(decision, decision.predict_proba(site.unaligned)),
        displacement=site.displacement,
    )
    remarks = []
    if site.prevalence is None and (site.labels < 0).all():
        if not site.displacement:
            remark = "These samples lie as the training samples did, so the calls are unchanged."
            return AtSite(decision, mixture.memberships, [remark])
        remarks = _doubts(shape, mixture, redrawn=site.redrawn)
    moved = _recalibrated(decision, mixture, means)
    if decision.threshold_ is not None:
        moved.threshold_ = _threshold(moved, site, mixture.separation, means)
    return AtSite(moved, mixture.memberships, remarks)


def _doubts(shape: Shape, mixture: Mixture, *, redrawn: bool) -> list[str]:
    """Without labels or a prevalence, a shifted batch of one class looks much like a mixed one."""
    remedy = "Give the prevalence, or the labels of some of them, such as controls."
    # Only the study's own classifier is known to keep the classes this far apart.
    if not redrawn and pdist(shape.means).min() > _DISTINCT and mixture.separation < _ONE_GROUP:
        raise InputError(
            "The model's classes lie well apart, but these samples form one group. They may be all of one "
            f"class, and which one cannot be told from a shifted laboratory's values. {remedy}"
        )
    if mixture.separation < _BLURRED or mixture.memberships.mean(axis=0).max() > _NEARLY_ALL:
        return [f"These samples show no clear classes, so their shares are a guess. {remedy}"]
    return []


def _evidence(decision: ClassDecision, probabilities: np.ndarray) -> np.ndarray:
    logs = np.log(np.maximum(probabilities, 1e-300)) - decision.log_prior_
    return logs - logs.mean(axis=1, keepdims=True)


def _training_shape(decision: ClassDecision, site: SiteScores) -> tuple[np.ndarray, np.ndarray]:
    """The classes' mean evidence, and its covariance within them."""
    means = _evidence(decision, decision.predict_proba(site.centres))
    if decision.held_out_ is None:
        # Format 1 kept no scores. Calibrated evidence varies by as much as its class means differ.
        centred = means - means.mean(axis=0)
        return means, (centred + centred.T) / 2
    evidence, labels = _evidence(decision, decision.held_out_), decision.held_out_labels_
    for label in np.unique(labels):
        means[label] = evidence[labels == label].mean(axis=0)
    return means, np.cov(evidence - means[labels], rowvar=False)


def _recalibrated(decision: ClassDecision, mixture: Mixture, means: np.ndarray) -> ClassDecision:
    """Evidence is weakened as far as the classes lie closer, and so are the held-out samples' results."""
    moved, factor = deepcopy(decision), mixture.separation / mixture.gain
    weight = max(decision.weights_[(True,) * len(decision.layers)].sum(), 1e-9)
    for calibrator in moved.calibrators_:
        calibrator.slope_ *= factor
        calibrator.offsets_ = factor * (calibrator.offsets_ - mixture.offset / weight)
    if decision.held_out_ is not None:
        closer = (
            _evidence(decision, decision.held_out_)
            - (1 - mixture.separation) * means[decision.held_out_labels_]
        )
        moved.held_out_ = softmax(decision.log_prior_ + mixture.separation * closer, axis=1)
    return moved


def _threshold(moved: ClassDecision, site: SiteScores, separation: float, means: np.ndarray) -> float:
    """Youden's cut, which calibration puts at the prevalence, unless the study fixed one error rate."""
    prevalence = float(np.exp(moved.log_prior_[1]))
    if moved.specificity is not None:
        side, below = 0, moved.specificity
    elif moved.sensitivity is not None:
        side, below = 1, 1 - moved.sensitivity
    else:
        return prevalence
    local = moved.predict_proba(site.aligned)[site.labels == side, 1]
    if len(local) >= _FEWEST_FOR_QUANTILE:
        # On average, this share of further samples falls below Weibull's quantile.
        return float(np.quantile(local, below, method="weibull"))
    cut = logit(moved.threshold_) - logit(prevalence) - (1 - separation) * np.diff(means[side])[0]
    return float(expit(logit(prevalence) + separation * cut))
