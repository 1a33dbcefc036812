"""Finding and making workspaces."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from uuid import UUID

import psycopg

from patchdiff_hub.protocol import limits
from patchdiff_hub.protocol.callers import workspace_name
from patchdiff_hub.storage.database import Connection, load_queries

SQL = load_queries(__file__)


@dataclass(frozen=True, slots=True)
class WorkspaceRow:
    id: UUID
    name: str
    root: str | None


def find(connection: Connection, name: str) -> WorkspaceRow | None:
    row = connection.execute(SQL["by_name"], [name]).fetchone()
    return WorkspaceRow(*row) if row else None


def find_or_create(connection: Connection, name: str) -> WorkspaceRow:
    """Parallel first writes all get the same workspace."""
    while not (found := find(connection, name)):
        connection.execute(SQL["create"], [name])
    return found


def for_root(connection: Connection, root: Path) -> WorkspaceRow:
    """The root's workspace: named after its directory, with a suffix if another root has that."""
    printable = "".join(char for char in root.name if char.isprintable() and char not in "\\*")
    stem = workspace_name(printable.strip()[: limits.NAME_CHARS // 2] or "root")
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    with connection.transaction():
        connection.execute(SQL["lock_roots"])
        row = connection.execute(SQL["by_root"], [str(root)]).fetchone()
        while not row:
            row = connection.execute(SQL["attach_root"], [next(names), str(root)]).fetchone()
    return WorkspaceRow(*row)


def lock(connection: Connection, workspace: UUID) -> None:
    """Held across transactions, until `unlock` or the connection's end."""
    connection.execute(SQL["lock"], [str(workspace)])


def unlock(connection: Connection, workspace: UUID) -> None:
    with suppress(psycopg.OperationalError):  # A lost connection has lost its lock too.
        connection.execute(SQL["unlock"], [str(workspace)])
