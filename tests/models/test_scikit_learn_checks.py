from sklearn.utils.estimator_checks import parametrize_with_checks

from oncoflow import PLSDA, BaggedPLSDA, BaggedTrees, PSOBagPLSDA, PSOBagTrees


@parametrize_with_checks([PLSDA(), BaggedPLSDA(20), PSOBagPLSDA(20), BaggedTrees(20), PSOBagTrees(20)])
def test_the_public_classifiers_pass(estimator, check):
    check(estimator)
