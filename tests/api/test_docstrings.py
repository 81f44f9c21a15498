import doctest
import inspect

import pytest

import oncoflow


@pytest.mark.parametrize("name", oncoflow.__all__)
def test_a_public_name_is_documented_and_its_example_runs(name, study, sheet, values, tmp_path):
    public = getattr(oncoflow, name)
    text = inspect.getdoc(public)
    if inspect.isfunction(public):
        described = text.partition("Parameters\n")[2].partition("Returns\n")
        assert described[2]
        assert [key for key in inspect.signature(public).parameters if key not in described[0]] == []
    names = {"oncoflow": oncoflow, "study": study, "sheet": sheet, "values": values, "folder": tmp_path}
    example = doctest.DocTestParser().get_doctest(text, names | {name: public}, name, None, 0)
    assert example.examples
    assert doctest.DocTestRunner().run(example).failed == 0
