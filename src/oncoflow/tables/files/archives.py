"""Unpacking zip and tar archives, within limits and within one temporary folder."""

import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, Any

from oncoflow.errors import InputError
from oncoflow.tables.files import limits
from oncoflow.tables.files.streams import DAMAGE, damaged, is_clutter, open_bytes, plain_name, require

Member = tuple[str, int, Callable[[], Any]]


def is_archive(path: Path) -> bool:
    return path.suffix.lower() in (".zip", ".tgz") or plain_name(path).suffix.lower() == ".tar"


@contextmanager
def unpacked(path: str | Path) -> Iterator[Path]:
    """A folder as it is, or an archive's files in a temporary folder that lasts as long as the block."""
    path = Path(path)
    require(path)
    if path.is_dir():
        yield path
        return
    if not is_archive(path):
        raise InputError(
            f"{path} is neither a folder nor an archive (.zip, .tar, .tar.gz, .tar.xz, .tar.bz2)."
        )
    with tempfile.TemporaryDirectory(prefix="oncoflow-") as scratch:
        # Named after the archive, so that a message about a file in it says where the file came from.
        folder = Path(scratch, path.name)
        folder.mkdir()
        try:
            _extract(path, folder)
        except (*DAMAGE, tarfile.TarError, UnicodeDecodeError) as error:
            raise damaged(path, error) from None
        yield folder


def _extract(path: Path, folder: Path) -> None:
    total, packed = 0, path.stat().st_size
    for name, size, opener in _zipped(path) if path.suffix.lower() == ".zip" else _tarred(path):
        total += size
        limits.check_unpacked_size(path, total, packed)
        inside = PurePosixPath(name.replace("\\", "/"))
        if PureWindowsPath(name).anchor or ".." in inside.parts or "\0" in name:
            raise InputError(f"{path} holds {name!r}, which points outside the archive. Pack it again.")
        if is_clutter(inside):
            continue
        target = folder / inside
        if target.exists():
            raise InputError(f"{path} holds {name!r} twice. Pack it again.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with opener() as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy)


def _check_count(path: Path, count: int) -> None:
    if count > limits.ARCHIVE_FILES:
        raise InputError(f"{path} holds more than {limits.ARCHIVE_FILES:,} files, the limit. Split it.")


def _zipped(path: Path) -> Iterator[Member]:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        _check_count(path, len(members))
        limits.check_unpacked_size(path, sum(member.file_size for member in members), path.stat().st_size)
        for member in members:
            if not member.filename.endswith(("/", "\\")):
                yield member.filename, member.file_size, partial(archive.open, member)


def _tarred(path: Path) -> Iterator[Member]:
    stream: IO[bytes]
    with open_bytes(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for count, member in enumerate(archive, start=1):
            _check_count(path, count)
            if member.isfile():
                yield member.name, member.size, partial(archive.extractfile, member)
            elif not member.isdir():
                raise InputError(
                    f"{path} holds {member.name!r}, a link or device. Pack the files themselves (tar "
                    "--dereference)."
                )
        # A compressed stream's checksum is tested only at its end.
        while stream.read(limits.MB):
            pass
