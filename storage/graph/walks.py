"""Following edges. A deleted node ends every path through it."""

from collections.abc import Sequence
from typing import Literal
from uuid import UUID

from patchdiff_hub.protocol.graph.tidying import on_cycles
from patchdiff_hub.protocol.refusals import Json
from patchdiff_hub.storage.database import Connection, load_queries
from patchdiff_hub.storage.graph.rows import rows

SQL = load_queries(__file__)

Direction = Literal["parents", "children"]


def walk(
    connection: Connection, start: UUID, direction: Direction, max_depth: int, max_nodes: int
) -> Json:
    """Breadth first from `start`, which is included. `truncated` means that there is more."""
    seen = {node["id"]: node for node in rows(connection, SQL["start"], id=start)}
    frontier = [start]
    for depth in range(1, max_depth + 2):
        # Of this many distinct neighbours, enough are new to pass the limit.
        level = rows(connection, SQL[direction], frontier=frontier, limit=max_nodes + 1)
        new = [node for node in level if node["id"] not in seen]
        room = max_nodes - len(seen) if depth <= max_depth else 0
        seen |= {node["id"]: node | {"depth": depth} for node in new[:room]}
        if not new or len(new) > room:
            break
        frontier = [node["id"] for node in new]
    return {"count": len(seen), "truncated": len(new) > room, "nodes": list(seen.values())}


def orphans(connection: Connection, workspaces: Sequence[UUID], limit: int) -> Json:
    """Non-goals with no live parent, and the nodes of cycles that no root leads to."""
    (found,) = rows(connection, SQL["cut_off"], workspaces=list(workspaces))
    cyclic = on_cycles(zip(found["sources"], found["targets"], strict=True))
    count = found["count"] + len(cyclic)
    listed = rows(
        connection, SQL["orphans"], parentless=found["parentless"], cyclic=cyclic, limit=limit
    )
    return {"count": count, "truncated": count > limit, "orphans": listed}
