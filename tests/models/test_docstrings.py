import doctest
import re
from inspect import getdoc

import pytest

from oncoflow import PLSDA, BaggedPLSDA, BaggedTrees, ClassifierTree, IsomirCNN, PSOBagPLSDA, PSOBagTrees

pytestmark = pytest.mark.parametrize(
    "estimator", [PLSDA, BaggedPLSDA, PSOBagPLSDA, BaggedTrees, PSOBagTrees, IsomirCNN, ClassifierTree]
)


def names_under(heading, estimator):
    section = re.search(rf"{heading}\n-+\n(.*?)\n\n", getdoc(estimator), re.DOTALL)[1]
    return {name for line in re.findall(r"(?m)^\S.*", section) for name in line.split(", ")}


def test_every_parameter_is_described(estimator):
    assert names_under("Parameters", estimator) == set(estimator().get_params())


def test_the_example_runs_and_has_the_described_attributes(estimator):
    (example,) = doctest.DocTestFinder(recurse=False).find(estimator)
    assert doctest.DocTestRunner().run(example, clear_globs=False).failed == 0
    assert names_under("Attributes", estimator) <= set(vars(example.globs["model"]))
