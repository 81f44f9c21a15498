"""Names for the code behind a result. Each covers what that result depends on, and no more."""

import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import oncoflow
from oncoflow.files import file_hash, fingerprint


class _Code(NamedTuple):
    """Patterns for source files, in which * also crosses folders, and the libraries that they use."""

    sources: str
    libraries: str


_EVERY_STEP = _Code(
    "cohort.py outcome.py storage.py migrations.py settings.py config/* pipeline/fitting.py",
    "numpy pandas scipy",
)
_STEPS = {
    "ingest": _Code(
        "tables/* ingest/* assays/* outcomes/* pooling/* scoring/overlap.py notices.py errors.py",
        "pyarrow openpyxl anndata h5py nmrglue rdata",
    ),
    "features": _Code(
        "assays/* engine/* statistics/* outcomes/* pooling/* scoring/alignment.py", "scikit-learn numba"
    ),
    "train": _Code(
        "models/* assays/*panel.py engine/* statistics/* outcomes/* scoring/* foreign.py",
        "scikit-learn numba optuna skops",
    ),
    "evaluate": _Code("*", "scikit-learn numba matplotlib jinja2"),
}
_DRAWING = "*/report/* *plots.py *panels.py */simulate.py"
# These decide where and when a study runs, and what is done with it, but none of its results.
_ORCHESTRATION = "cli/* flows/* service/* tracking/* sources/* api/*"


@cache
def code_version(step: str | None = None) -> str:
    """The release, and a hash of the source and libraries of one step, or else of all."""
    if step is None:
        parts: object = [list(map(code_version, _STEPS)), library_versions()]
    else:
        wanted, libraries = (f"{shared} {own}" for shared, own in zip(_EVERY_STEP, _STEPS[step], strict=True))
        unwanted = _ORCHESTRATION if step == "evaluate" else _DRAWING
        hashes = [
            digest for name, digest in _sources() if _matches(name, wanted) and not _matches(name, unwanted)
        ]
        parts = [hashes, _versions(libraries.split())]
    return f"{oncoflow.__version__}+{fingerprint(parts)[:10]}"


def outside_code(modules: Collection[str]) -> list[object]:
    """For code that is not oncoflow's: each module's file, and its package's top file and version."""
    packages = {module.partition(".")[0] for module in modules}
    specs = [find_spec(name) for name in sorted({*modules, *packages})]
    files = [file_hash(Path(spec.origin)) for spec in specs if spec and spec.has_location and spec.origin]
    # A package whose distribution has another name tells its version itself, if it has been imported.
    told = [
        getattr(sys.modules.get(name), "__version__", None)
        for name in sorted(packages - _versions(packages).keys())
    ]
    return [files, _versions(packages), told]


def library_versions() -> dict[str, str]:
    return _versions(
        " ".join([code.libraries for code in [_EVERY_STEP, *_STEPS.values()]] + ["torch"]).split()
    )


def provenance(data_hash: str, seed: int) -> dict[str, str]:
    return {"data hash": data_hash, "code version": code_version(), "seed": str(seed)} | library_versions()


@cache
def _sources() -> list[tuple[str, str]]:
    package = Path(oncoflow.__file__).parent
    paths = sorted(path for path in package.rglob("*.*") if path.suffix in (".py", ".tsv", ".html", ".css"))
    return [(path.relative_to(package).as_posix(), file_hash(path)) for path in paths]


def _matches(name: str, patterns: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns.split())


def _versions(libraries: Iterable[str]) -> dict[str, str]:
    """Of those that are installed."""
    found = {}
    for library in libraries:
        with suppress(PackageNotFoundError):
            found[library] = _version(library)
    return found


_version = cache(version)
