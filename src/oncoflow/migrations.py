"""How what an earlier release stored becomes what this one stores.

A migration rewrites the record of one stored class, while its values are still as `storage` encoded them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

FORMAT_VERSION = 2


class Record(NamedTuple):
    name: str
    parameters: dict[str, Any]
    fitted: dict[str, Any]

    def encoded(self) -> dict[str, Any]:
        return {"estimator": self.name, "parameters": self.parameters, "fitted": self.fitted}


def migrated(record: Record, version: int) -> Record:
    for step in range(version, FORMAT_VERSION):
        if migration := _MIGRATIONS[step].get(record.name):
            record = migration(record)
    return record


def _having(**attributes: Any) -> Callable[[Record], Record]:
    """Gives a record the fitted attributes that it lacks, with values under which it behaves as it did."""
    return lambda record: record._replace(fitted=attributes | record.fitted)


def _typed_pipeline(record: Record) -> Record:
    """Layers and views were dictionaries, and the pipeline held the classes that its decision now does."""

    def typed(name: str, node: dict[str, Any]) -> dict[str, Any]:
        return Record(name, dict(node["dict"]), {}).encoded()

    parts = dict(record.parameters)
    parts["decision"]["parameters"]["classes"] = parts.pop("classes")
    parts["layers"] = {
        "dict": [[name, typed("fitted_layer", part)] for name, part in parts["layers"]["dict"]]
    }
    parts["views"] = [typed("fitted_view", view) for view in parts["views"]]
    return Record("fitted_pipeline", parts, {})


def _profile_with_limits(record: Record) -> Record:
    """Only distances were measured on held-out samples, so the limit for a marker is a wide, fixed one."""
    limits = {"dict": [["distance", 1.5 * record.fitted.get("far_", 1)], ["marker", 12.0]]}
    return _having(limits_=limits, class_sizes_=None, axes_=None, discriminants_=None)(record)


# By the format that they start from, and the stored name.
_MIGRATIONS: dict[int, dict[str, Callable[[Record], Record]]] = {
    1: {
        "cohort_classifier": _typed_pipeline,
        "bagged_trees": _having(discriminants_=None),
        "psobag_trees": _having(discriminants_=None),
        "decision": _having(held_out_=None, held_out_labels_=None),
        "profile": _profile_with_limits,
        "scaler": _having(stand_ins_=None),
        "isomir_features": _having(logged_counts_=False),
    },
}
