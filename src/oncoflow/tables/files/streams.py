"""Opening a file, compressed or not, with its faults turned into messages."""

import bz2
import gzip
import io
import lzma
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any

from oncoflow.errors import InputError, some, suggestion
from oncoflow.tables.files import limits


def is_clutter(name: PurePath) -> bool:
    """Whether a file in a folder or archive is one that a desktop left there."""
    return name.name.startswith((".", "~$")) or name.name == "Thumbs.db" or "__MACOSX" in name.parts


def _open_zstd(file: IO[bytes]) -> IO[bytes]:
    import pyarrow as pa

    return pa.input_stream(file, compression="zstd")


def _open_zipped(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if name[-1:] != "/" and not is_clutter(PurePath(name))]
    if len(names) != 1:
        raise InputError(f"{file.name} holds {len(names)} files ({some(names)}). Unpack it and name one.")
    return archive.open(names[0])


_OPENERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bgz": gzip.open,
    ".tgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstd,
    ".zip": _open_zipped,
}

# What the standard library raises for a cut, corrupt or encrypted file.
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)


def plain_name(path: PurePath) -> PurePath:
    """The file's name without the suffix of its compression."""
    return PurePath(path.stem if path.suffix.lower() in _OPENERS else path.name)


def require(path: Path) -> None:
    """Stop if nothing is at `path`, and offer the nearest name beside it."""
    if path.exists():
        return
    beside = sorted(other.name for other in path.parent.iterdir()) if path.parent.is_dir() else []
    raise InputError(
        f"{path} does not exist. " + (suggestion(path.name, beside) if beside else "Check the path.")
    )


def damaged(where: object, error: Exception) -> InputError:
    if isinstance(error, PermissionError):
        return InputError(f"{where} cannot be read: permission denied. Check its owner and mode.")
    return InputError(
        f"{where} is truncated, damaged, or not what its suffix says ({error}). Download or save it again."
    )


class _Metered(io.RawIOBase):
    """Unpacks a file, and checks as it goes what it has given against what it has taken."""

    def __init__(self, path: Path, file: IO[bytes], suffix: str) -> None:
        self._path, self._file, self._given = path, file, 0
        self._stream = _OPENERS[suffix](file)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto(buffer)
        self._given += count
        limits.check_unpacked_size(self._path, self._given, self._file.tell())
        return count


@contextmanager
def open_bytes(path: Path, *, suffix: str | None = None) -> Iterator[IO[bytes]]:
    """The file's bytes, unpacked as its suffix says (.gz, .bz2, .xz, .zst, or a .zip of one file)."""
    suffix = suffix or path.suffix.lower()
    try:
        require(path)
        if not path.is_file():
            raise InputError(f"{path} is not a file. Name the table itself.")
        limits.check_unpacked_size(path, path.stat().st_size, path.stat().st_size)
        with path.open("rb") as file:
            yield io.BufferedReader(_Metered(path, file, suffix)) if suffix in _OPENERS else file
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Save it again as UTF-8 (in Excel: 'CSV UTF-8', or as .xlsx)."
        ) from None
    except DAMAGE as error:
        raise damaged(path, error) from None


@contextmanager
def open_text(path: str | Path) -> Iterator[IO[str]]:
    """The file's UTF-8 text, whatever its compression and line ends. Use it in a `with` block."""
    with open_bytes(Path(path)) as stream, io.TextIOWrapper(stream, encoding="utf-8-sig") as text:
        yield text


def bounded_lines(text: IO[str], where: object) -> Iterator[str]:
    """The lines of a text, refusing one past the limit before it is held whole."""
    while line := text.readline(limits.LINE_CHARACTERS):
        if len(line) == limits.LINE_CHARACTERS:
            raise InputError(f"{where} has a line of more than 64 MB, the limit. Is it a table?")
        yield line


@contextmanager
def uncompressed(path: Path) -> Iterator[Path]:
    """The file itself or, if it is compressed, a temporary plain copy, for formats that need to seek."""
    with tempfile.TemporaryDirectory(prefix="oncoflow-") as folder:
        plain = path
        with open_bytes(path) as stream:
            if path.suffix.lower() in _OPENERS:
                plain = Path(folder, plain_name(path))
                with plain.open("wb") as copy:
                    shutil.copyfileobj(stream, copy)
        yield plain
