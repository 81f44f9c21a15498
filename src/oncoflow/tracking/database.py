"""The SQLite file under a workspace's MLflow store. Every use of MLflow's private parts is here."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from urllib.parse import quote

import mlflow
import mlflow.db
from alembic.script import ScriptDirectory
from platformdirs import user_cache_path
from sqlalchemy import Engine, event

from oncoflow.errors import InputError
from oncoflow.files import keep_copy, replacing

# MLflow keeps absolute addresses in these columns, so a workspace that moves must rewrite them.
ADDRESSES = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


def sqlite_uri(database: Path) -> str:
    return f"sqlite:///{quote(database.as_posix())}"


def prepare(database: Path, artifacts: Path) -> None:
    """Make the database, or bring it to the installed MLflow's schema and to the folder that it is now in."""
    # The migrations take a second, so a new workspace copies their outcome.
    blank, is_new = user_cache_path("oncoflow") / f"mlflow-{mlflow.__version__}.db", not database.exists()
    if is_new:
        _copy(blank, database)
    revision = _revision(database)
    if revision not in (None, *schema_revisions()):
        raise InputError(
            f"{database} was written by a newer MLflow than {mlflow.__version__}. Install that version again."
        )
    if revision != schema_revisions()[0]:
        _migrate(database)
        if is_new:
            _copy(database, blank)
    _relocate(database, artifacts.as_uri())


@cache
def schema_revisions() -> list[str]:
    """The installed MLflow's revisions of its schema, newest first."""
    scripts = ScriptDirectory(Path(mlflow.__file__).parent / "store" / "db_migrations")
    return [script.revision for script in scripts.walk_revisions()]


def _copy(source: Path, target: Path) -> None:
    with suppress(OSError), replacing(target) as draft, source.open("rb") as old, draft.open("wb") as new:
        shutil.copyfileobj(old, new)
        new.flush()
        os.fsync(new.fileno())


def _revision(database: Path) -> str | None:
    if not database.exists() or not database.stat().st_size:
        return None
    try:
        with closing(sqlite3.connect(database, timeout=30)) as connection:
            return connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0]
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"{database} cannot be read as MLflow's database: {error}. Put it back from your backup."
        ) from None


def _migrate(database: Path) -> None:
    """Done under another name, since a crash among the migrations leaves a store that never opens."""
    with _unsynced(), replacing(database) as draft:
        if database.exists():
            with (
                closing(sqlite3.connect(database, timeout=30)) as old,
                closing(sqlite3.connect(draft)) as new,
            ):
                old.backup(new)
        mlflow.db.commands.main(["upgrade", sqlite_uri(draft)], standalone_mode=False)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if database.exists():
            keep_copy(database, f"is migrated to the schema of MLflow {mlflow.__version__}")


@contextmanager
def _unsynced() -> Iterator[None]:
    """Hundreds of migration steps would each wait for the disk."""

    def skip_syncing(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA synchronous = OFF")

    event.listen(Engine, "connect", skip_syncing)
    try:
        yield
    finally:
        event.remove(Engine, "connect", skip_syncing)


def _relocate(database: Path, artifacts: str) -> None:
    note = database.with_name("location.txt")
    before = note.read_text() if note.exists() else artifacts
    if before != artifacts:
        with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
            for table, column in ADDRESSES.items():
                connection.execute(
                    f"UPDATE {table} SET {column} = :now || substr({column}, length(:before) + 1) "
                    f"WHERE substr({column}, 1, length(:before)) = :before",
                    {"before": before + "/", "now": artifacts + "/"},
                )
    if before != artifacts or not note.exists():
        with replacing(note) as draft:
            draft.write_text(artifacts)
