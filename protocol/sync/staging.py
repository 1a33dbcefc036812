"""A checked import, packed so that PostgreSQL can take each table in one statement."""

from dataclasses import dataclass

import orjson

from patchdiff_hub.protocol.graph.validation import check_text
from patchdiff_hub.protocol.sync.claims import check_roots
from patchdiff_hub.protocol.sync.fields import Fields, check_flag, check_object
from patchdiff_hub.protocol.sync.graphs import read_graph

TABLES = ("nodes", "edges", "tombstones", "documents", "themes", "tags")


@dataclass(frozen=True)
class Staged:
    workspace: str | None
    repo_roots: frozenset[str] | None
    overwrite: bool
    tables: dict[str, bytes]  # A JSON array of records for each of `TABLES`.
    received: dict[str, int]
    stale_change_ids: int


def stage(request: Fields) -> Staged:
    graph = read_graph(request.need("graph", check_object))
    return Staged(
        workspace=request.get("workspace", check_text),
        repo_roots=request.get("repo_roots", check_roots),
        overwrite=request.get("overwrite", check_flag) or False,
        tables={table: orjson.dumps(getattr(graph, table)) for table in TABLES},
        received=graph.received,
        stale_change_ids=graph.stale_change_ids,
    )
