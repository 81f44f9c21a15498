"""A run's settings as flat parameters, and a few words on how they differ from another run's."""

from typing import Any

_CHANGES_NAMED = 3
_LONGEST_VALUE, _LONGEST_ACCOUNT = 24, 120


def flat_settings(plan: dict[str, Any]) -> dict[str, str]:
    """Every resolved setting of a train plan, keyed as in params.yaml, like `layers.rna.transform`."""
    return _flat(plan["study"] | {"seed": plan["seed"]}, prefix="")


def what_changed(before: dict[str, Any] | None, plan: dict[str, Any]) -> str:
    if before is None:
        return "first run"
    then, now = flat_settings(before), flat_settings(plan)
    changes = [
        f"{key.rpartition('.')[2]}={_short(now.get(key, 'default'))}"
        for key in then | now
        if then.get(key) != now.get(key) and not key.endswith(".path")
    ]
    if sorted(before["inputs"].values()) != sorted(plan["inputs"].values()):
        changes.insert(0, "new data")
    if before["code"] != plan["code"]:
        changes.append("new code")
    more = [f"{len(changes) - _CHANGES_NAMED} more"] if len(changes) > _CHANGES_NAMED else []
    return ", ".join(changes[:_CHANGES_NAMED] + more)[:_LONGEST_ACCOUNT] or "files moved"


def _flat(section: dict[str, Any], *, prefix: str) -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in section.items():
        if isinstance(value, dict):
            flat |= _flat(value, prefix=f"{prefix}{key}.")
        elif value != []:
            flat[prefix + key] = "+".join(map(str, value)) if isinstance(value, list) else str(value)
    return flat


def _short(value: str) -> str:
    return value if len(value) <= _LONGEST_VALUE else f"{value[: _LONGEST_VALUE - 1]}…"
