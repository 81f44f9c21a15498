from dataclasses import replace

import pytest

from tests.made_up import cohort_of, prediction_findings, predictions_of


def split_study(seed=0):
    cohort = cohort_of((100, 100), seed=seed)
    cohort = replace(cohort, held_out=cohort.design.samples[:80])
    return cohort, predictions_of(cohort, {("logistic", "a"): 2}, seed=seed)


def test_a_threshold_that_fails_on_the_test_split_is_a_warning_and_no_label_is_doubted():
    cohort, rows = split_study()
    tested = rows["fold"] == "test"
    cancer = rows.loc[tested, "p_cancer"] ** 0.02
    rows.loc[tested, ["p_cancer", "p_healthy", "predicted"]] = rows[tested].assign(
        p_cancer=cancer, p_healthy=1 - cancer, predicted="cancer"
    )
    findings = prediction_findings(rows, cohort)
    (warning,) = [found for found in findings if found.level == "warning"]
    assert "threshold fails on the test split: its specificity is 0.00" in warning.message
    assert not any(sample in found.message for found in findings for sample in cohort.held_out)


@pytest.mark.parametrize("seed", range(20))
def test_a_test_split_like_the_training_samples_gives_no_warning(seed):
    cohort, rows = split_study(seed)
    assert [found for found in prediction_findings(rows, cohort) if found.level == "warning"] == []
