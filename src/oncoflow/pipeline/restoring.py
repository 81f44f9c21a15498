"""A new workspace with a past run's exact data and parameters."""

from contextlib import chdir, suppress
from pathlib import Path

from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.utils.serialize import dump_yaml

from oncoflow.errors import InputError, some
from oncoflow.files import file_hash
from oncoflow.pipeline.plan import stored_name
from oncoflow.pipeline.runner import quieten_dvc
from oncoflow.pipeline.workspace import Workspace
from oncoflow.study import Study
from oncoflow.tracking.registry import recipe_of
from oncoflow.tracking.store import Store


def restore(source: Workspace, run_id: str, folder: Path) -> tuple[str, str]:
    """Fill `folder` from the source's DVC cache, or its remote. Gives the study's name and code version."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder.")
    recipe = recipe_of(Store(source.mlruns), run_id)
    name, target = recipe["name"], Workspace.create(folder)
    data = Path("data", name)
    hashes = {(data / stored).as_posix(): md5 for stored, md5 in recipe["inputs"].items()}
    _fetch(source, target, hashes)
    lost = [
        file
        for file, md5 in hashes.items()
        if not (folder / file).is_file() or file_hash(folder / file) != md5
    ]
    if lost:
        raise InputError(
            f"Neither DVC's cache nor its remote has {some(lost)} any longer; `dvc gc` removes old versions."
        )
    study = Study.model_validate(recipe["study"]).with_paths(lambda key, path: data / stored_name(key, path))
    settings = study.model_dump(mode="json", exclude_none=True)
    dump_yaml(target.params_file, {"seed": recipe["seed"], "studies": {name: settings}})
    return name, recipe["code"]


def _fetch(source: Workspace, target: Workspace, hashes: dict[str, str]) -> None:
    quieten_dvc()
    with Repo(str(source.root)) as repo:
        # A DVC cache is laid out like a remote, so it can be pulled from.
        remotes = [{"url": repo.cache.local_cache_dir}]
        if default := repo.config["core"].get("remote"):
            remotes.append(repo.config["remote"][default])
    pointer = target.root / "restored.dvc"
    dump_yaml(pointer, {"outs": [{"path": file, "md5": md5, "hash": "md5"} for file, md5 in hashes.items()]})
    (target.root / ".dvcignore").unlink()
    for remote in remotes:
        config = {"core": {"remote": "source"}, "remote": {"source": remote}}
        # What one place lacks, the next may have; the caller checks every file.
        with chdir(target.root), suppress(DvcException), Repo(config=config) as repo:
            repo.pull(pointer.name)
            break
    pointer.unlink()
