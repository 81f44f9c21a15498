"""What a registered model needs installed in order to score."""

import json
from importlib.metadata import distribution, version

_LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "numba")


def requirements() -> list[str]:
    return [_oncoflow(), *(f"{library}>={version(library).partition('+')[0]}" for library in _LIBRARIES)]


def _oncoflow() -> str:
    """From where it was installed (PEP 610), since a public index might give a stranger's package."""
    installed = distribution("oncoflow")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"oncoflow @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"oncoflow @ {origin['url']}" if origin else f"oncoflow=={installed.version}"
