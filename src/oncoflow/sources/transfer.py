"""HTTP downloads that retry, resume and verify."""

import hashlib
import json
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import httpx

from oncoflow import __version__
from oncoflow.errors import InputError
from oncoflow.tables.files import limits

# Called with the number of files that are complete, and the number wanted.
Progress = Callable[[int, int], None]
Result = TypeVar("Result")

PAUSES = (1.0, 2.0, 4.0, 8.0, 16.0)
_LONGEST_PAUSE = 120
_CONNECTIONS = 4
_REPLY_BYTES = 64 * limits.MB
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)


class NotFound(InputError):
    """The service has nothing at that address."""


class _Passing(Exception):
    """A fault that another attempt may not meet, and how long the service asked us to wait."""

    def __init__(self, reason: str, pause: float = 0) -> None:
        super().__init__(reason)
        self.pause = pause


@dataclass(frozen=True)
class Remote:
    """A file to download. `checksum` is an algorithm and its hex digest; `marker` is text it must hold."""

    url: str
    path: Path
    size: int | None = None
    checksum: tuple[str, str] | None = None
    marker: bytes | None = None


def safe_name(name: str) -> str:
    """A name that a service gave, which must not lead out of its folder."""
    if not re.fullmatch(r"[^./\\\x00-\x1f][^/\\:\x00-\x1f]{0,240}", name):
        raise InputError(
            f"The service named a file {name!r}, which is no plain file name. Nothing was saved."
        )
    return name


@contextmanager
def connect(base_url: str | None) -> Iterator["Connection"]:
    """A connection. With `base_url`, a mirror's address, every request goes there under its usual path."""
    if base_url is not None and not re.match(r"https?://[^/\s]+", base_url):
        raise InputError(f"{base_url!r} is no address. Give one that starts with https://.")
    # Byte ranges and checksums refer to the file as it is stored.
    headers = {"User-Agent": f"oncoflow/{__version__}", "Accept-Encoding": "identity"}
    with httpx.Client(
        headers=headers, timeout=httpx.Timeout(120, connect=20), follow_redirects=True
    ) as client:
        yield Connection(client, base_url)


class Connection:
    def __init__(self, client: httpx.Client, base_url: str | None) -> None:
        self._client, self._base_url, self._stopped = client, base_url, threading.Event()

    def text(self, url: str, **params: Any) -> str:
        return self._retried(url, lambda: self._body(url, params).decode(errors="replace"))

    def json(self, url: str, **params: Any) -> Any:
        def parsed() -> Any:
            try:
                return json.loads(self._body(url, params))
            except (json.JSONDecodeError, UnicodeDecodeError):
                raise _Passing("its reply is not JSON") from None

        return self._retried(url, parsed)

    def download(self, files: Sequence[Remote], progress: Progress | None) -> None:
        """Get the files that are not here yet. A file has its name only once it is whole and verified."""
        report = progress or (lambda done, total: None)
        report(0, len(files))
        with ThreadPoolExecutor(_CONNECTIONS) as pool:
            try:
                for done, finished in enumerate(
                    as_completed([pool.submit(self._fetch, file) for file in files]), 1
                ):
                    finished.result()
                    report(done, len(files))
            except BaseException:
                self._stopped.set()
                pool.shutdown(cancel_futures=True)
                raise

    def _fetch(self, file: Remote) -> None:
        if not (file.path.exists() and _fault(file, file.path) is None):
            file.path.parent.mkdir(parents=True, exist_ok=True)
            self._retried(file.url, lambda: self._attempt(file))

    def _attempt(self, file: Remote) -> None:
        partial = file.path.with_name(f"{file.path.name}.partial")
        # Without a checksum, nothing would show that the two parts are of different versions.
        have = partial.stat().st_size if file.checksum and partial.exists() else 0
        if not have or _fault(file, partial):
            try:
                with self._request(file.url, {}, {"Range": f"bytes={have}-"} if have else {}) as reply:
                    self._save(reply, partial, most=file.size or limits.FILE_BYTES)
            except (InputError, _Passing, httpx.RequestError) as error:
                if not have or partial.stat().st_size != have:
                    raise
                # Servers and proxies refuse a range in many ways, so the next attempt asks for all.
                partial.unlink()
                raise _Passing(str(error), getattr(error, "pause", 0)) from None
            if fault := _fault(file, partial):
                partial.unlink()
                raise _Passing(fault)
        partial.replace(file.path)

    def _save(self, reply: httpx.Response, partial: Path, *, most: int) -> None:
        with partial.open("ab" if reply.status_code == httpx.codes.PARTIAL_CONTENT else "wb") as saved:
            for chunk in reply.iter_bytes():
                saved.write(chunk)
                if self._stopped.is_set():
                    raise _Passing("stopped")
                if saved.tell() > most:
                    return

    def _body(self, url: str, params: dict[str, Any]) -> bytes:
        body = bytearray()
        with self._request(url, params, {}) as reply:
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > _REPLY_BYTES:
                    raise InputError(f"{self._address(url)} gave a reply of more than 64 MB, the limit.")
        return bytes(body)

    def _address(self, url: str) -> str:
        return (
            url if self._base_url is None else self._base_url.rstrip("/") + httpx.URL(url).raw_path.decode()
        )

    @contextmanager
    def _request(self, url: str, params: dict[str, Any], headers: dict[str, str]) -> Iterator[httpx.Response]:
        address = self._address(url)
        with self._client.stream("GET", address, params=params or None, headers=headers) as reply:
            status = f"{reply.status_code} {reply.reason_phrase}"
            if reply.status_code in _PASSING_STATUSES:
                pause = reply.headers.get("Retry-After", "")
                raise _Passing(
                    f"it answered {status}", min(int(pause), _LONGEST_PAUSE) if pause.isdecimal() else 0
                )
            if reply.is_error:
                said = " ".join(next(reply.iter_text(), "")[:200].split())
                refusal = NotFound if reply.status_code == httpx.codes.NOT_FOUND else InputError
                raise refusal(
                    f"{address} answered {status}." + ("" if said[:1] in ("", "<") else f" It said {said!r}.")
                )
            yield reply

    def _retried(self, url: str, attempt: Callable[[], Result]) -> Result:
        pauses = iter(PAUSES)
        while True:
            try:
                return attempt()
            except (_Passing, httpx.RequestError) as fault:
                pause = next(pauses, None)
                if pause is None or self._stopped.wait(max(pause, getattr(fault, "pause", 0))):
                    raise InputError(
                        f"{self._address(url)} failed {len(PAUSES) + 1} times: "
                        f"{fault or type(fault).__name__}. Check the connection and run the command again; "
                        "finished files are kept."
                    ) from None


def _fault(file: Remote, path: Path) -> str | None:
    """What shows that the file at `path` is not the one wanted."""
    if file.size is not None and path.stat().st_size != file.size:
        return f"it sent {path.stat().st_size} bytes instead of {file.size}"
    with path.open("rb") as content:
        if file.checksum:
            algorithm, digest = file.checksum
            # These sums guard against damage, so systems that bar MD5 for security may allow it.
            found = hashlib.file_digest(content, lambda: hashlib.new(algorithm, usedforsecurity=False))
            return None if found.hexdigest() == digest.lower() else f"the {algorithm} checksum is wrong"
        if file.marker and not any(file.marker in line for line in content):
            return f"it sent something else (no {file.marker.decode(errors='replace')!r} in it)"
    return None
