from importlib import import_module

import pytest

from oncoflow.assays import options_of
from oncoflow.notices import collect_notices


@pytest.fixture(autouse=True)
def notices():
    with collect_notices() as collected:
        yield collected


@pytest.fixture
def write(tmp_path):
    def written(content, name="table.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return written


@pytest.fixture(scope="session")
def read():
    def layer(path, kind="table", samples=None, **options):
        reader = import_module(f"oncoflow.assays.{kind}.reader")
        return reader.read(options_of(kind)(kind=kind, path=path, **options), samples)

    return layer
