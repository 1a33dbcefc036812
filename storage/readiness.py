"""Whether the database would take a commit now."""

import psycopg

from patchdiff_hub.storage import schema
from patchdiff_hub.storage.database import Connection, load_queries

SQL = load_queries(__file__)
BLOCKED_SECONDS = 2  # The hub holds a lock for milliseconds.
KNOWN = {path.stem for path in schema.known().values()}


def obstacle(connection: Connection) -> str | None:
    try:
        [(writable, applied)] = connection.execute(SQL["state"])
    except psycopg.ProgrammingError:
        return "The database is not migrated."
    if set(applied or ()) != KNOWN:
        return "The database's schema is not this hub's."
    return None if writable else "The database is read-only."


def is_writable(connection: Connection) -> bool:
    return connection.execute(SQL["writable"]).fetchone() == (True,)


def blockers(connection: Connection) -> list[int]:
    return [pid for (pid,) in connection.execute(SQL["blockers"], [BLOCKED_SECONDS])]
