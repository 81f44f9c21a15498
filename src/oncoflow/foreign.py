"""Other people's estimators in a stored file. skops writes them without pickle."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Self

from oncoflow.errors import InputError, some

HOW_TO_TRUST = (
    "If you trust it, name its package in `load_model(path, trusted=[...])`, or in the environment variable "
    "ONCOFLOW_TRUSTED. In a workspace, the packages of the models in params.yaml are trusted."
)
# Containers that estimators use, which skops does not list as safe.
_PLAIN = {"builtins.bytearray", "collections.OrderedDict", "collections.defaultdict", "numpy.dtype"}


def with_environment(trusted: Collection[str]) -> set[str]:
    return {*trusted, *os.environ.get("ONCOFLOW_TRUSTED", "").replace(",", " ").split()}


@dataclass(frozen=True)
class Foreign:
    estimator: Any

    def dumps(self) -> bytes:
        import skops.io

        try:
            return skops.io.dumps(self.estimator)
        except Exception as error:  # whatever the estimator's own state raises
            raise InputError(
                f"{type(self.estimator).__name__} cannot be stored without pickle ({error}). Use an "
                "estimator whose state is plain values, arrays and other estimators."
            ) from None

    @classmethod
    def loads(cls, content: bytes, trusted: Collection[str]) -> Self:
        import skops.io

        packages = tuple(f"{name}." for name in with_environment(trusted))
        needed = skops.io.get_untrusted_types(data=content)
        refused = [name for name in needed if not f"{name}.".startswith(packages) and not _is_safe(name)]
        if refused:
            raise InputError(f"Loading this model would run the code of {some(refused, 8)}. {HOW_TO_TRUST}")
        try:
            return cls(skops.io.loads(content, trusted=needed))
        except (ImportError, AttributeError) as error:
            raise InputError(f"This model needs {some(needed, 8)}, but: {error}. Install that.") from None


def _is_safe(name: str) -> bool:
    """A class or a feature score of scikit-learn's own, and not one that a module of it merely imports."""
    if not name.startswith("sklearn."):
        return name in _PLAIN
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError, ValueError):
        return False
    home = "sklearn." if isinstance(found, type) else "sklearn.feature_selection."
    return str(getattr(found, "__module__", "")).startswith(home)
