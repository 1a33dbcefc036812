"""Restoring a backup: one transaction, and archive files that replace none."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from patchdiff_hub.protocol.refusals import SetupError
from patchdiff_hub.storage import schema, workspaces
from patchdiff_hub.storage.backups import tables
from patchdiff_hub.storage.backups.format import Backup, Root, table_member
from patchdiff_hub.storage.database import Connection
from patchdiff_hub.storage.history import archives
from patchdiff_hub.storage.tree import Tree


class Restoration:
    """Making one checks all that can be checked without a database.

    `moves` gives workspaces other roots than they had. None leaves one without a root.
    """

    def __init__(self, backup: Backup, moves: Mapping[str, Path | None]) -> None:
        self._backup = backup
        self._moves = moves
        manifest = backup.manifest
        if manifest.migration not in schema.known():
            raise SetupError(
                f"The backup is from patchdiff-hub {manifest.release}, whose schema is newer than "
                "this one's. Upgrade patchdiff-hub."
            )
        names = [root.workspace for root in manifest.roots]
        if unknown := moves.keys() - set(names):
            raise SetupError(
                f"The backup has no workspace {min(unknown)} with a root. "
                f"It has: {', '.join(names) or 'none'}."
            )
        self._missing = [each for root in manifest.roots for each in self._missing_archives(root)]

    def run(self, connection: Connection) -> list[str]:
        """Returns the tables that were left out, since no migration makes them."""
        manifest = self._backup.manifest
        schema.check_server(connection)
        schema.require_no_hub(connection)
        tables.prepare(connection)
        with connection.transaction():
            self._require_empty(connection)
            schema.apply(connection, through=manifest.migration)
            ours = tables.columns_by_table(connection)
            with tables.in_any_order(connection):
                for table in manifest.tables:
                    if table.name in ours:
                        chunks = self._backup.chunks(table_member(table.name))
                        tables.copy_in(connection, table, chunks)
            tables.set_sequences(connection, manifest.sequences)
            schema.apply(connection)
            workspaces.relocate(connection, self._moves)
            # Last, and before the commit: a file that no row names is harmless, as is a second try.
            for root, member in self._missing:
                archives.put_back(Tree(root), Path(member).name, self._backup.chunks(member))
        return [table.name for table in manifest.tables if table.name not in ours]

    def _require_empty(self, connection: Connection) -> None:
        schema.lock(connection)  # Of two who restore at once, the second must see the first's rows.
        if occupied := tables.occupied(connection):
            raise SetupError(
                f"The database is not empty: its table {occupied[-1]} has rows. Nothing was "
                "changed. Restore into a new --home, or a new database."
            )
        if max(schema.applied(connection), default=0) > self._backup.manifest.migration:
            raise SetupError(
                "The database has been migrated past the backup's schema. Restore into one that "
                "has not been migrated; the restore does that."
            )

    def _missing_archives(self, root: Root) -> list[tuple[Path, str]]:
        place = self._moves.get(root.workspace, Path(root.path))
        if place is None:
            return []
        if not place.is_dir():
            raise SetupError(
                f"The root of the workspace {root.workspace}, {place}, is not there. Nothing was "
                f"changed. Say where it is with --root {root.workspace}=PATH, or restore without "
                f"it, and without its archived history, with --root {root.workspace}=."
            )
        missing = []
        for name in root.archives:
            file, member = place / archives.FOLDER / name, root.member(name)
            if not os.path.lexists(file):
                missing.append((place, member))
            elif not self._is_same(file, member):
                raise SetupError(
                    f"{file} is not the backup's archive of that name. It is damaged, or another "
                    "database wrote it. Nothing was changed. Move it away, and try again."
                )
        return missing

    def _is_same(self, file: Path, member: str) -> bool:
        stored = hashlib.sha256()
        for chunk in self._backup.chunks(member):
            stored.update(chunk)
        with file.open("rb") as present:
            return hashlib.file_digest(present, "sha256").digest() == stored.digest()
