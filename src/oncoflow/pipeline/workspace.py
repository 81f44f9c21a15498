"""A workspace: the folder that holds params.yaml, and everything that runs leave beside it."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Self

from filelock import FileLock, Timeout

from oncoflow.config.study import Params
from oncoflow.errors import InputError, suggestion
from oncoflow.files import fingerprint, keep_private, replacing
from oncoflow.network import settle_addresses
from oncoflow.pipeline.dvc_file import SHIPPED, refresh_stages
from oncoflow.tables.files.yaml_file import add_study, read_yaml

if TYPE_CHECKING:
    from oncoflow.tracking.registry import Registry

# Each demo study, and the package that simulates it.
DEMO_KINDS = {"methylation": "assays", "isomir": "assays", "nmr": "assays", "survival": "outcomes"}

_STATE = [".oncoflow", "data", "mlruns", "scores"]
_GIT_HEADING = "# oncoflow: these hold patient data"
# No git is assumed, so a workspace can be zipped, moved, or kept inside any repository.
_DVC_CONFIG = "[core]\n    no_scm = true\n    analytics = false\n    check_update = false\n"


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def at(cls, folder: Path | str = ".") -> Self:
        """The workspace in this folder, with whatever it lacks beside params.yaml filled in."""
        workspace = cls(Path(folder).resolve())
        if not workspace.params_file.exists():
            raise InputError(
                f"{workspace.root} has no params.yaml. Change to a workspace, or run `oncoflow init DIR`."
            )
        workspace._furnish()
        return workspace

    @classmethod
    def create(cls, folder: Path) -> Self:
        """Make a workspace. Files that are already there are kept."""
        refresh_stages(folder.resolve())
        if not (folder / "params.yaml").exists():
            with replacing(folder / "params.yaml") as draft:
                shutil.copyfile(Path(__file__).with_name("params_template.yaml"), draft)
        return cls.at(folder)

    @property
    def params_file(self) -> Path:
        return self.root / "params.yaml"

    @property
    def private(self) -> Path:
        """Caches, logs and locks. Deleting this folder loses no result."""
        return self.root / ".oncoflow"

    @property
    def mlruns(self) -> Path:
        return self.root / "mlruns"

    @property
    def id(self) -> str:
        """Tells this workspace's runs from others' on a shared server."""
        return (self.private / "id").read_text()

    @property
    def key(self) -> str:
        """Like `id`, but a copy of the workspace has its own."""
        return fingerprint(self.id, str(self.root))[:8]

    @property
    def password_file(self) -> Path:
        return self.private / "password"

    @property
    def open_session(self) -> Path:
        """Exists while a typed flow runs, and from one that was cut short until the next has ended."""
        return self.private / "session"

    def stages(self, study: str) -> Path:
        return self.root / "stages" / study

    def results(self, study: str) -> Path:
        return self.root / "results" / study

    def registry(self, study: str) -> "Registry":
        """The study's registered model. Opening it loads MLflow, and makes the store if need be."""
        from oncoflow.tracking.registry import Registry
        from oncoflow.tracking.store import Store

        return Registry(Store(self.mlruns), study, partial(self._trusted, study))

    def _trusted(self, study: str) -> frozenset[str]:
        # A slip in params.yaml must not stop the scoring of a model that needs no trust.
        with suppress(InputError):
            return self.params([study]).studies[study].trusted()
        return frozenset()

    def params(self, studies: Sequence[str] | None = None) -> Params:
        """params.yaml, cut down to the named studies, so that a slip in another one does not stop them."""
        given = read_yaml(self.params_file) or {}
        listed = given.get("studies") if isinstance(given, dict) else None
        if isinstance(given, dict) and not listed:
            Params.checked(given, where="params.yaml")
            raise InputError(
                "params.yaml has no studies yet. Add one as its comments show, or use `oncoflow fetch`."
            )
        if studies and isinstance(listed, dict):
            by_name = {str(name): study for name, study in listed.items()}
            for name in studies:
                if name not in by_name:
                    raise InputError(f"params.yaml has no study {name!r}. {suggestion(name, by_name)}")
            given = given | {"studies": {name: by_name[name] for name in studies}}
        return Params.checked(given, where="params.yaml")

    @contextmanager
    def locked(self, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Keep other runs out of the workspace. The system frees the lock if this process dies."""
        lock = FileLock(self.private / "lock", is_singleton=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            on_wait()
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def enter(self) -> None:
        """Make this the process's workspace. DVC needs that, and Prefect reads its home only on import."""
        os.chdir(self.root)
        settle_addresses()
        os.environ.setdefault("DVC_SITE_CACHE_DIR", str(self.private / "dvc"))
        os.environ.setdefault("PREFECT_HOME", str(self.private / "prefect"))

    def add_demo(self, seed: int = 0) -> None:
        """Simulate the demo cohorts under data/demo, and add those that params.yaml lacks."""
        listed = (read_yaml(self.params_file) or {}).get("studies") or {}
        for kind, package in DEMO_KINDS.items():
            folder = Path("data", "demo", kind)
            folder.mkdir(parents=True, exist_ok=True)
            study = import_module(f"oncoflow.{package}.{kind}.simulate").write_demo(folder, seed)
            if f"demo_{kind}" not in listed:
                add_study(self.params_file, f"demo_{kind}", study)

    def _furnish(self) -> None:
        self._hide_from_git()
        for name in (".oncoflow", ".dvc/cache", "mlruns", "scores", "stages"):
            if not (self.root / name).is_file():
                keep_private(self.root / name)
        # The rest of results/ may be the user's.
        for study in (self.root / "stages").iterdir():
            if self.results(study.name).is_dir():
                keep_private(self.results(study.name))
        files = {
            "dvc.yaml": SHIPPED.read_text(),
            ".dvc/config": _DVC_CONFIG,
            ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
            ".dvcignore": "".join(f"/{name}/\n" for name in [*_STATE, ".venv"]),
            ".oncoflow/id": uuid.uuid4().hex,
        }
        for name, content in files.items():
            if not (self.root / name).exists():
                with replacing(self.root / name) as draft:
                    draft.write_text(content)

    def _hide_from_git(self) -> None:
        """Add to .gitignore once, so that a line which the user then takes out stays out."""
        path = self.root / ".gitignore"
        lines = path.read_text("utf-8", "replace").splitlines() if path.exists() else []
        missing = [f"/{name}/" for name in [*_STATE, "stages", "results"] if f"/{name}/" not in lines]
        if missing and _GIT_HEADING not in lines:
            with path.open("a") as file:
                file.write("\n" * bool(lines) + "\n".join([_GIT_HEADING, *missing, ""]))
