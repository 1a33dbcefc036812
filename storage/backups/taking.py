"""Writing a backup while hubs go on serving."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from patchdiff_hub.protocol.refusals import SetupError
from patchdiff_hub.protocol.text import timestamp
from patchdiff_hub.storage import schema, workspaces
from patchdiff_hub.storage.backups import tables
from patchdiff_hub.storage.backups.format import (
    CHUNK_BYTES,
    COMMENT,
    MANIFEST,
    Manifest,
    Root,
    Table,
    table_member,
)
from patchdiff_hub.storage.database import Connection
from patchdiff_hub.storage.history import archives

COMPRESSION = 1  # The hub may share this processor, and higher levels save little.


def take(connection: Connection, sink: IO[bytes]) -> Manifest:
    """`sink` need not be seekable. The manifest comes last, so a backup that failed has none."""
    tables.prepare(connection)
    schema.hold_still(connection)
    if not (applied := schema.applied(connection)):
        raise SetupError("No hub has used this database, so there is nothing to back up.")
    with ZipFile(
        sink, "w", ZIP_DEFLATED, compresslevel=COMPRESSION, strict_timestamps=False
    ) as members:
        with _between_saves(connection) as moment:
            copied = [
                _copy_table(connection, members, name, columns)
                for name, columns in tables.columns_by_table(connection).items()
            ]
            sequences = tables.sequences(connection)
            # An archive is on disk before its row is, and never changes. So a compaction that
            # runs meanwhile only adds files, whose entries this snapshot still has as rows.
            roots = [
                _copy_archives(connection, members, row)
                for row in workspaces.with_roots(connection)
            ]
        manifest = Manifest(
            moment, version("patchdiff-hub"), max(applied), copied, sequences, roots
        )
        members.writestr(MANIFEST, manifest.to_json())
        members.comment = COMMENT
    return manifest


@contextmanager
def _between_saves(connection: Connection) -> Iterator[str]:
    """A snapshot with no save under way, since a restored hub would finish that on its own disk."""
    locked = workspaces.with_roots(connection)
    for row in locked:
        workspaces.lock(connection, row.id)
    with connection.transaction():
        moment = tables.freeze(connection)
        for row in locked:
            workspaces.unlock(connection, row.id)
        yield timestamp(moment)


def _copy_table(connection: Connection, members: ZipFile, name: str, columns: list[str]) -> Table:
    with (
        members.open(table_member(name), "w", force_zip64=True) as member,
        io.BufferedWriter(member, CHUNK_BYTES) as buffered,
    ):
        return tables.copy_out(connection, name, columns, buffered)


def _copy_archives(connection: Connection, members: ZipFile, row: workspaces.WorkspaceRow) -> Root:
    assert row.root
    files = archives.files(connection, row.id, Path(row.root))
    lost = len(archives.catalogue(connection, row.id)) - len(files)
    root = Root(row.name, str(row.id), row.root, [file.name for file in files], lost)
    for file in files:
        members.write(file, root.member(file.name), ZIP_STORED)
    return root
