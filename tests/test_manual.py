"""The manual's examples work as they are written."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML

from oncoflow.config.study import Params, Study
from oncoflow.settings import Settings
from oncoflow.tables.files.yaml_file import read_yaml
from tests.workspaces import Site

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "examples/README.md"]
A_STUDY = {
    "samples": {"path": "s", "id": "i", "label": "l", "batch": "b"},
    "layers": {"rna": {"kind": "table", "path": "t"}},
}


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def test_the_tutorial(tmp_path):
    site = Site(tmp_path)
    for language, text in blocks(ROOT / "docs/tutorial.md"):
        if language == "yaml":
            (site.root / "params.yaml").write_text(text)
        elif language == "python":
            site.call("-c", text, program="python")
        else:
            for program, *arguments in map(shlex.split, text.splitlines()):
                if program == "cd":
                    site.root /= arguments[0]
                else:
                    site.call(*arguments, program=program)
    assert site.result("serum", "leaderboard.csv")["model"].nunique() == 5
    assert len(site.result("serum", "markers.csv")) == 30
    assert (pd.read_csv(site.root / "scores.csv")["status"] == "ok").sum() == 10


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for language, text in blocks(page):
        if language == "python":
            exec(text, names)
        elif language == "yaml":
            given = YAML(typ="safe").load(text)
            is_whole = given.keys() <= Params.model_fields.keys()
            Params.checked(given if is_whole else {"studies": {"one": A_STUDY | given}}, where=page.name)
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize(
    "path", [ROOT / "params.yaml", *sorted(ROOT.glob("examples/*.yaml"))], ids=lambda path: path.name
)
def test_study_files_are_valid(path):
    assert Params.checked(read_yaml(path), where=path.name).studies


def test_the_reference_names_every_key():
    def keys(section):
        for key, field in section.model_fields.items():
            yield key
            if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
                yield from keys(field.annotation)

    reference = (ROOT / "docs/reference.md").read_text()
    assert [
        key for key in [*keys(Params), *keys(Study)] if not re.search(rf"[`.{{]{key}[`.:]", reference)
    ] == []
