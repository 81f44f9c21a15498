import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncoflow.errors import InputError
from oncoflow.tables.files.yaml_file import add_study, read_yaml


def test_labels_are_not_respelled_and_numbers_are_numbers(write):
    path = write("\ufefflabels: [no, on, 007, 1_2, 12:30, 2024-01-05]\r\nnumbers: [5, 0.50, 1e-3, true]\r\n")
    assert read_yaml(path) == {
        "labels": ["no", "on", "007", "1_2", "12:30", "2024-01-05"],
        "numbers": [5, 0.5, 0.001, True],
    }


def test_anchors_share_settings(write):
    assert read_yaml(write("a: &base {x: 1}\nb: {<<: *base, y: 2}\n"))["b"] == {"x": 1, "y": 2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3\n", "line 3: found duplicate key"),
        ("a:\n\tb: 1\n", "line 2.*not tabs"),
        ('a: 1\npath: "C:\\data\\x.csv"\n', "line 2.*paths with '/'"),
        ("a: \u201ctumour\u201d\n", "line 1.*curly quotes"),
        ("a:\n\u00a0\u00a0b: 1\n", "line 2.*no-break spaces"),
        ("a: !!python/object/apply:os.getcwd []\n", "line 1: could not determine a constructor"),
        ("a: &a [*a]\n", "inside its own anchor"),
        ("- a\n", "must hold keys"),
    ],
)
def test_a_fault_is_named_with_its_line(text, message, write):
    with pytest.raises(InputError, match=message):
        read_yaml(write(text))


@pytest.mark.parametrize(
    "text",
    [
        "# one\n# two\n",
        "# one\nstudies:  # two\n",
        "# one\nstudies: {}\n# two\n",
        "# one\nstudies:\n  old: {label: 007}  # two\nseed: 1\n",
    ],
)
def test_adding_a_study_keeps_the_rest_and_its_comments(text, write):
    before = read_yaml(path := write(text))
    add_study(path, "new", {"path": Path("a/b"), "classes": ("no", "007")})
    studies = (before.get("studies") or {}) | {"new": {"path": "a/b", "classes": ["no", "007"]}}
    assert read_yaml(path) == before | {"studies": studies}
    assert "# one" in path.read_text()
    assert "# two" in path.read_text()
    with pytest.raises(InputError, match="already has a study named 'new'"):
        add_study(path, "new", {})


@given(st.lists(st.text(":#-*&!'\"[]{}%@ \n01.eno~", max_size=8)))
def test_any_text_in_a_study_stays_text(labels):
    with tempfile.TemporaryDirectory() as folder:
        add_study(path := Path(folder, "params.yaml"), "study", {"labels": labels})
        assert read_yaml(path) == {"studies": {"study": {"labels": labels}}}


def test_reading_parameters_loads_no_scientific_library():
    code = "import sys; from oncoflow.tables.files.yaml_file import read_yaml; "
    code += "print({'numpy', 'pandas', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
