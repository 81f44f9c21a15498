"""Copying the evaluate stage's files to results/STUDY, where the user keeps files too.

A file there is replaced or removed only if it is, by name and content, one that a run put there.
"""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from oncoflow.files import file_hash, keep_copy, keep_private, replacing, write_json

_RECORD = ".written.json"
_FOLDERS = ("figures", "tables")


def publish(source: Path, results: Path) -> None:
    keep_private(results)
    for folder in _FOLDERS:
        (results / folder).mkdir(exist_ok=True)
    new = {
        file.relative_to(source).as_posix(): file_hash(file) for file in source.rglob("*") if file.is_file()
    }
    before = _recorded(results)
    # Both lists stand until the end, so that a run killed in between still knows its own files.
    write_json(sorted(before | set(new.items())), results / _RECORD)
    for name in new.keys() | {name for name, _ in before}:
        path = results / name
        present = file_hash(path) if path.is_file() else None
        if present == new.get(name):
            continue
        if name not in new:
            if (name, present) in before:
                path.unlink()
            continue
        if present and (name, present) not in before:
            keep_copy(path, "is not as a run left it, and is written anew")
        with replacing(path) as draft:
            shutil.copyfile(source / name, draft)
    write_json(sorted(new.items()), results / _RECORD)


def adopt_results(root: Path) -> None:
    """Start the record of results that the evaluate stage wrote in place, from what DVC noted of them."""
    # Whatever cannot be traced counts as the user's, and is kept.
    with suppress(OSError, YAMLError, LookupError, TypeError):
        for address, stage in YAML(typ="safe").load(root / "dvc.lock")["stages"].items():
            name, _, study = address.partition("@")
            results = root / "results" / study
            if name == "evaluate" and results.is_dir() and not (results / _RECORD).exists():
                written = [
                    (path.relative_to(results).as_posix(), md5)
                    for out in stage["outs"]
                    for path, md5 in _files_of(root, out).items()
                    if path.is_relative_to(results)
                ]
                write_json(written, results / _RECORD)


def _files_of(root: Path, out: dict[str, str]) -> dict[Path, str]:
    path, md5 = root / out["path"], out["md5"]
    if not md5.endswith(".dir"):
        return {path: md5}
    listing = json.loads((root / ".dvc/cache/files/md5" / md5[:2] / md5[2:]).read_text())
    return {path / entry["relpath"]: entry["md5"] for entry in listing}


def _recorded(results: Path) -> set[tuple[str, str]]:
    record = results / _RECORD
    return {(name, md5) for name, md5 in json.loads(record.read_text())} if record.exists() else set()
