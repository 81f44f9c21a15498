"""Naming a file or a folder by its content, without reading it more often than it changes."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from oncoflow.files import file_hash, fingerprint, write_json

Hasher = Callable[[Path], str]


def files_in(path: Path) -> list[Path]:
    """The files of a folder, relative to it, hidden ones aside. For a file, the empty path."""
    if path.is_file():
        return [Path()]
    return sorted(
        inner
        for entry in path.iterdir()
        if not entry.name.startswith(".") and entry.exists()
        for inner in (Path(entry.name, deeper) for deeper in files_in(entry))
    )


def content_hash(path: Path, hash_of: Hasher = file_hash) -> str:
    return fingerprint([(inner.as_posix(), hash_of(path / inner)) for inner in files_in(path)])


@contextmanager
def remembered_hashes(memo: Path) -> Iterator[Hasher]:
    """A `file_hash` that reads a file again only when it has been touched: no edit can keep its ctime."""
    known, seen = json.loads(memo.read_text()) if memo.exists() else {}, dict[str, str]()

    def hash_of(path: Path) -> str:
        status = path.stat()
        stamp = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {path}"
        seen[stamp] = seen.get(stamp) or known.get(stamp) or file_hash(path)
        return seen[stamp]

    try:
        yield hash_of
    finally:
        if seen != known:
            write_json(seen, memo)
