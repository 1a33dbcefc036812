"""A backup is a zip file, which gives each part a checksum and shows when its end is missing.

    manifest.json
    tables/TABLE.copy               rows in COPY's text format, which every PostgreSQL reads
    archives/WORKSPACE_ID/FILE

It holds no SQL. The schema comes from the migrations that the manifest counts.
"""

import json
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile, is_zipfile

from patchdiff_hub.protocol.refusals import SetupError

FORMAT = 1
MANIFEST = "manifest.json"
COMMENT = b"PatchDIFF Hub backup"
CHUNK_BYTES = 256 * 1024

# What zipfile raises, depending on which byte is wrong, and what a wrong manifest does.
_DAMAGE = (
    BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    LookupError,
    TypeError,
    ValueError,
)


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    rows: int


@dataclass(frozen=True)
class Root:
    workspace: str
    workspace_id: str
    path: str
    archives: list[str]
    lost_archives: int  # In the catalogue, but not on disk when the backup was taken.

    def member(self, archive: str) -> str:
        return f"archives/{self.workspace_id}/{archive}"


@dataclass(frozen=True)
class Manifest:
    taken_at: str
    release: str
    migration: int  # The last one that was applied.
    tables: list[Table]
    sequences: dict[str, int]
    roots: list[Root]
    format: int = FORMAT

    @property
    def contents(self) -> str:
        rows, files = sum(t.rows for t in self.tables), sum(len(r.archives) for r in self.roots)
        return f"{rows:,} rows and {files:,} archive{'' if files == 1 else 's'}"

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2)


@dataclass(frozen=True)
class Backup:
    manifest: Manifest
    members: ZipFile

    def chunks(self, member: str) -> Iterator[bytes]:
        with self.members.open(member) as source:
            while chunk := source.read(CHUNK_BYTES):
                yield chunk


def table_member(name: str) -> str:
    return f"tables/{name}.copy"


def is_backup(path: Path) -> bool:
    if not (path.is_file() and is_zipfile(path)):
        return False
    try:
        with ZipFile(path) as members:
            return members.comment == COMMENT
    except _DAMAGE:
        return False


@contextmanager
def open_backup(file: IO[bytes]) -> Iterator[Backup]:
    """Reads all of it first, so that a backup which opens is whole."""
    with ExitStack() as stack:
        try:
            members = stack.enter_context(ZipFile(file))
            backup = Backup(_manifest(json.loads(members.read(MANIFEST))), members)
            _check(backup)
        except _DAMAGE as error:
            raise SetupError(
                f"{file.name} is damaged, cut short or not a backup ({error}). Nothing was "
                "changed. Use another copy."
            ) from None
        yield backup


def _manifest(stored: dict[str, Any]) -> Manifest:
    if stored["format"] > FORMAT:
        raise SetupError(
            f"The backup is in format {stored['format']}, and this release reads up to {FORMAT}. "
            "Upgrade patchdiff-hub."
        )
    stored["tables"] = [Table(**each) for each in stored["tables"]]
    stored["roots"] = [Root(**each) for each in stored["roots"]]
    return Manifest(**stored)


def _check(backup: Backup) -> None:
    members = [table_member(table.name) for table in backup.manifest.tables]
    for root in backup.manifest.roots:
        if any(Path(name).name != name or name in ("", "..") for name in root.archives):
            raise ValueError("an archive's name is a path")
        members += map(root.member, root.archives)
    for member in members:
        for _ in backup.chunks(member):
            pass  # zipfile compares the checksum at the end.
