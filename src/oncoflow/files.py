"""Writing files so that a crash or a full disk never leaves half of one, and naming things by content."""

import hashlib
import itertools
import json
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def keep_copy(path: Path, reason: str) -> None:
    """Copy a file that is about to be replaced to an unused name beside it, and say so."""
    names = (path.with_stem(f"{path.stem}.kept-{number}") for number in itertools.count(1))
    kept = next(name for name in names if not name.exists())
    with replacing(kept) as draft:
        shutil.copy2(path, draft)
    tell(f"{path} {reason}. The old file is kept as {kept.name}.")


def keep_private(folder: Path) -> None:
    """Make the folder for its owner alone. One that is there is closed if every account can enter it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o007:
        try:
            folder.chmod(0o700)
        except OSError as error:
            tell(f"{folder} is open to every account, and cannot be closed: {error.strerror}.")


def tell(note: str) -> None:
    # Not through logging, which Prefect takes over.
    sys.stderr.write(f"Note: {note}\n")


def write_json(content: object, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=1) + "\n")


def fingerprint(*parts: object) -> str:
    """A short name that depends on these plain values and nothing else."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()[:24]


def file_hash(path: Path) -> str:
    """The file's MD5, which is also its address in DVC's cache."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
