"""Finding and making workspaces, and pointing them at their roots."""

import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from uuid import UUID

import psycopg

from patchdiff_hub.protocol import limits
from patchdiff_hub.protocol.callers import workspace_name
from patchdiff_hub.protocol.refusals import SetupError
from patchdiff_hub.storage.database import Connection, load_queries

SQL = load_queries(__file__)


@dataclass(frozen=True, slots=True)
class WorkspaceRow:
    id: UUID
    name: str
    root: str | None


@dataclass(frozen=True, slots=True)
class Stranded:
    """A workspace whose root is not on this machine's disk."""

    name: str
    root: str
    drafts: int

    @property
    def problem(self) -> str:
        drafts = f" Its unsaved drafts ({self.drafts:,}) are kept." if self.drafts else ""
        return f"The root of the workspace {self.name}, {self.root}, is not there.{drafts}"

    @property
    def advice(self) -> str:
        return (
            f"If it has moved, stop the hub and run `patchdiff relocate {shlex.quote(self.name)} "
            "NEW_PATH`. If it is gone for good, give --detach in place of the path."
        )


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


def with_roots(connection: Connection) -> list[WorkspaceRow]:
    return [WorkspaceRow(*row) for row in connection.execute(SQL["with_roots"])]


def stranded(connection: Connection) -> list[Stranded]:
    """Those with the most drafts come first."""
    found = [
        Stranded(row.name, row.root, _drafts(connection, row.id))
        for row in with_roots(connection)
        if row.root and not os.path.isdir(row.root)
    ]
    return sorted(found, key=lambda each: -each.drafts)


def relocate(connection: Connection, roots: Mapping[str, Path | None]) -> list[str]:
    """Give workspaces these roots, or none. No hub may be running.

    Another workspace that has one of the roots loses it, unless it has drafts. Returns the names of
    those that did.
    """
    if len(paths := [root for root in roots.values() if root]) != len(set(paths)):
        raise SetupError("Two workspaces cannot have the same root.")
    displaced = []
    with connection.transaction():
        connection.execute(SQL["lock_roots"])
        for name in roots:
            if not find(connection, name):
                known = ", ".join(row.name for row in with_roots(connection)) or "none"
                raise SetupError(f"There is no workspace {name}. Those with a root: {known}.")
        for name in roots:  # First, so that two can change places.
            connection.execute(SQL["set_root"], [None, name])
        for name, root in roots.items():
            if root and (row := connection.execute(SQL["by_root"], [str(root)]).fetchone()):
                displaced.append(_displace(connection, WorkspaceRow(*row)))
            connection.execute(SQL["set_root"], [root and str(root), name])
    return displaced


def _displace(connection: Connection, holder: WorkspaceRow) -> str:
    if _drafts(connection, holder.id):
        raise SetupError(
            f"{holder.root} is the root of the workspace {holder.name}, which has unsaved drafts. "
            "Save or discard them first, on every branch."
        )
    connection.execute(SQL["set_root"], [None, holder.name])
    return holder.name


def _drafts(connection: Connection, workspace: UUID) -> int:
    [(drafts,)] = connection.execute(SQL["drafts"], [workspace])
    return int(drafts)


def lock(connection: Connection, workspace: UUID) -> None:
    """Held across transactions, until `unlock` or the connection's end."""
    connection.execute(SQL["lock"], [str(workspace)])


def unlock(connection: Connection, workspace: UUID) -> None:
    with suppress(psycopg.OperationalError):  # A lost connection has lost its lock too.
        connection.execute(SQL["unlock"], [str(workspace)])
