import numpy as np
import pytest

from oncoflow.statistics.added_value import gain_of_best
from oncoflow.statistics.comparisons import paired_test
from oncoflow.statistics.intervals import Estimate
from oncoflow.statistics.planning import patients_needed, projected_gain


def estimate(value, influence):
    return Estimate(value, influence, size=len(influence), freedom=1000, dependence=1.0)


def test_a_proportion_needs_the_textbook_number_of_patients():
    right = np.arange(200) < 160
    needed = patients_needed(estimate(0.8, (right - 0.8) / 200), 200, 0.05)
    assert needed == pytest.approx(1.96**2 * 0.8 * 0.2 / 0.05**2, rel=0.02)


def test_a_perfect_score_still_needs_patients():
    assert patients_needed(estimate(1.0, np.zeros(50)), 50, 0.025) > 50


def test_a_square_root_law_is_projected_exactly():
    sizes, noise = [25, 50, 100], np.random.default_rng(0).normal(0, 0.001, (3, 100))
    curve = [estimate(0.9 - size**-0.5, row) for size, row in zip(sizes, noise, strict=True)]
    gain = projected_gain(sizes, curve, 100, 400)
    assert gain.low < gain.difference == pytest.approx(0.05)


def test_the_best_of_several_pays_for_independent_rivals_and_not_for_copies():
    reference, rivals = estimate(0.7, np.zeros(4)), [estimate(0.74, 0.02 * row) for row in np.eye(4)]
    alone = paired_test(rivals[:1], [reference])
    assert gain_of_best(rivals[:1] * 4, reference) == pytest.approx(alone, abs=0.002)
    among = gain_of_best(rivals, reference)
    assert among.p_value == pytest.approx(4 * alone.p_value, rel=0.1)
    assert among.low < 0 < alone.low
