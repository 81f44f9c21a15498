"""A new workspace with a past run's exact data and parameters."""

import shutil
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

from oncoflow.config.study import Study
from oncoflow.errors import InputError, some
from oncoflow.files import file_hash
from oncoflow.pipeline.dvc_internals import dump_yaml, pull, stores
from oncoflow.pipeline.plan import stored_name
from oncoflow.pipeline.workspace import Workspace
from oncoflow.tracking.registry import recipe_of
from oncoflow.tracking.store import Store


def restore(source: Workspace, run_id: str, folder: Path) -> tuple[str, str]:
    """Fill `folder` from the source's DVC cache, or its remote. Gives the study's name and code version."""
    with _filling(folder.resolve()) as draft:
        recipe = recipe_of(Store(source.mlruns), run_id)
        name, target = recipe["name"], Workspace.create(draft)
        data = Path("data", name)
        _fetch(source, target, {(data / stored).as_posix(): md5 for stored, md5 in recipe["inputs"].items()})
        study = Study.model_validate(recipe["study"]).with_paths(
            lambda key, path: data / stored_name(key, path)
        )
        settings = study.model_dump(mode="json", exclude_none=True)
        dump_yaml(target.params_file, {"seed": recipe["seed"], "studies": {name: settings}})
    return name, recipe["code"]


@contextmanager
def _filling(folder: Path) -> Iterator[Path]:
    """A draft that becomes the folder's content once the block has succeeded. A killed try's is cleared."""
    # Inside the folder, which may be a disk of its own.
    draft, is_new = folder / ".restoring", not folder.exists()
    if not is_new and (folder.is_file() or set(folder.iterdir()) - {draft}):
        raise InputError(f"{folder} is not empty. Name a new folder.")
    shutil.rmtree(draft, ignore_errors=True)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        yield draft
        for entry in list(draft.iterdir()):
            entry.rename(folder / entry.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def _fetch(source: Workspace, target: Workspace, hashes: dict[str, str]) -> None:
    pointer = target.root / "restored.dvc"
    dump_yaml(pointer, {"outs": [{"path": file, "md5": md5, "hash": "md5"} for file, md5 in hashes.items()]})
    (target.root / ".dvcignore").unlink()
    for store in stores(source.root):
        # What one place lacks, the next may have.
        with chdir(target.root), suppress(InputError):
            pull(target.root, pointer.name, store)
            break
    pointer.unlink()
    paths = {file: target.root / file for file in hashes}
    if lost := [
        file for file, path in paths.items() if not path.is_file() or file_hash(path) != hashes[file]
    ]:
        raise InputError(
            f"Neither DVC's cache nor its remote has {some(lost)} any longer; `dvc gc` removes old versions."
        )
