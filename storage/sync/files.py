"""The graph files that users hold, and the documents' bytes that go with them."""

import base64
import hashlib
import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from patchdiff_hub.protocol.refusals import Json, SetupError, invalid
from patchdiff_hub.protocol.sync import limits

SQLITE_MAGIC = b"SQLite format 3\0"
SQLITE_TABLES = {
    "decision_nodes": "nodes",
    "decision_edges": "edges",
    "node_documents": "documents",
    "themes": "themes",
    "node_themes": "node_themes",
}


@dataclass(frozen=True)
class GraphFile:
    graph: Json  # Unchecked: the hub does that.
    blobs: Json  # A full export's bytes, in base64 by hash.
    folder: Path

    def documents(self) -> dict[str, list[Json]]:
        """The document rows by hash, once the hub has accepted the graph."""
        rows = self.graph.get("documents") or []
        by_hash: dict[str, list[Json]] = {}
        for row in rows.values() if isinstance(rows, dict) else rows:
            by_hash.setdefault((row.get("content_hash") or "").lower(), []).append(row)
        return by_hash

    def content(self, sha256: str, storage_filename: str | None) -> bytes:
        """The bytes with this hash. Raises ValueError or OSError, which says why not."""
        if isinstance(embedded := self.blobs.get(sha256), str):
            content = base64.b64decode(embedded)
        else:
            content = self._stored(storage_filename or sha256)
        if hashlib.sha256(content).hexdigest() != sha256:
            raise ValueError("they do not match the document's hash")
        return content

    def _stored(self, name: str) -> bytes:
        folder = self.folder.resolve()
        path = folder / name
        if not path.is_file():
            raise ValueError(f"there is no file {path}")
        if not path.resolve().is_relative_to(folder):
            raise ValueError(f"{name} leads outside {folder}")
        if path.stat().st_size > limits.BODY_BYTES:
            raise ValueError(f"there are more than {limits.BODY_BYTES:,}")
        return path.read_bytes()


def read(path: Path, folder: Path | None = None) -> GraphFile:
    """Read JSON or SQLite. By default, documents are where Deciduous keeps them."""
    with path.open("rb") as file:
        start = file.read(len(SQLITE_MAGIC))
        graph = (
            _read_sqlite(path) if start == SQLITE_MAGIC else _read_json(start + file.read(), path)
        )
    blobs = graph.pop("blobs", None)
    return GraphFile(graph, blobs if isinstance(blobs, dict) else {}, folder or _folder_of(path))


def _folder_of(path: Path) -> Path:
    beside = path.parent / "documents"
    above = (parent / ".deciduous" / "documents" for parent in path.absolute().parents)
    return beside if path.suffix == ".db" else next(filter(Path.is_dir, above), beside)


def _read_json(data: bytes, path: Path) -> Json:
    try:
        graph = json.loads(data, parse_constant=_no_constant)
    except UnicodeDecodeError as error:
        raise invalid(f"{path} is not UTF-8 at byte {error.start:,}. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise invalid(
            f"{path} is neither SQLite nor JSON: {error}. Nothing was imported."
        ) from None
    if not isinstance(graph, dict):
        raise invalid(f"{path} is not a decision graph, which is an object with `nodes`.")
    return graph


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"it holds {name} where a number belongs")


def _read_sqlite(path: Path) -> Json:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            database.text_factory = bytes
            database.row_factory = _row
            database.execute("BEGIN")  # One snapshot, though Deciduous may be writing.
            listed = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            present = {row["name"] for row in listed}
            if "decision_nodes" not in present:
                raise invalid(f"{path} is not a Deciduous database: it has no decision_nodes.")
            return {
                key: database.execute(f"SELECT * FROM {table}").fetchall()
                for table, key in SQLITE_TABLES.items()
                if table in present
            }
    except sqlite3.Error as error:
        raise SetupError(f"SQLite cannot read {path}: {error}. Nothing was imported.") from None


def _row(cursor: sqlite3.Cursor, values: tuple[Any, ...]) -> Json:
    """Bytes that are not UTF-8 become lone surrogates, so that the hub names their row."""
    return {
        column[0]: value.decode(errors="surrogateescape") if isinstance(value, bytes) else value
        for column, value in zip(cursor.description, values, strict=True)
    }
