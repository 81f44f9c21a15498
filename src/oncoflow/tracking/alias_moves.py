"""The moves of an alias, which MLflow forgets. In SQLite, triggers note each one, whoever makes it."""

from collections.abc import Iterator

from sqlalchemy import NullPool, create_engine, text

_TABLE = "CREATE TABLE IF NOT EXISTS oncoflow_alias_moves (name, alias, version, milliseconds)"
_TRIGGER = """
    CREATE TRIGGER IF NOT EXISTS oncoflow_alias_{change} AFTER {change} ON registered_model_aliases
    WHEN NEW.alias = '{alias}' BEGIN
        INSERT INTO oncoflow_alias_moves
        VALUES (NEW.name, NEW.alias, NEW.version, (julianday('now') - julianday('1970-01-01')) * 86400000);
    END"""
_MOVES = "SELECT rowid, version, milliseconds FROM oncoflow_alias_moves WHERE name = :name ORDER BY rowid"


def take_moves(uri: str, model: str, alias: str) -> Iterator[tuple[int, int]]:
    """Each version that the alias was set to since the last call, and when, in milliseconds.

    A move is forgotten only when the next is asked for, so a kill loses none.
    """
    if not uri.startswith("sqlite:"):
        return
    with create_engine(uri, poolclass=NullPool, connect_args={"timeout": 30}).connect() as connection:
        connection.execute(text(_TABLE))
        for change in ("insert", "update"):
            connection.execute(text(_TRIGGER.format(change=change, alias=alias)))
        moves = connection.execute(text(_MOVES), {"name": model}).all()
        connection.commit()
        for row, version, milliseconds in moves:
            yield int(version), round(milliseconds)
            connection.execute(text("DELETE FROM oncoflow_alias_moves WHERE rowid = :row"), {"row": row})
            connection.commit()
