"""One copy on disk of the files that both DVC and MLflow keep for good. Neither ever rewrites one."""

from contextlib import suppress
from pathlib import Path

from oncoflow.files import file_hash, replacing
from oncoflow.pipeline.dvc_internals import cached_file

_WORTH_SHARING_BYTES = 8192


def share_with_dvc(root: Path, artifacts: Path, *, since: float) -> None:
    """Turn recent artifacts into hard links to DVC's copies. Deleting either leaves the other whole."""
    for path in artifacts.rglob("*"):
        status = path.stat()
        if path.is_file() and status.st_ctime >= since and status.st_size >= _WORTH_SHARING_BYTES:
            digest = file_hash(path)
            # The two may lie on different disks, or on one without links.
            with suppress(OSError), replacing(path) as draft:
                draft.hardlink_to(cached_file(root, digest))
