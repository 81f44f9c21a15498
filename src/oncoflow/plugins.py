"""Models and assays that other packages add, through entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points


@cache
def plugins(group: str) -> dict[str, EntryPoint]:
    """The entry points of `oncoflow.models` or `oncoflow.assays`, by name. None is imported."""
    return {point.name: point for point in entry_points(group=f"oncoflow.{group}")}


def package_of(module: str) -> str:
    return module.replace(":", ".").partition(".")[0]
