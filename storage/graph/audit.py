"""Who changed a graph, and how."""

from uuid import UUID

from psycopg.types.json import Jsonb

from patchdiff_hub.protocol.callers import Caller
from patchdiff_hub.protocol.refusals import Json
from patchdiff_hub.storage.database import Connection, load_queries

SQL = load_queries(__file__)


def record(
    connection: Connection, workspace_id: UUID, caller: Caller, action: str, details: Json
) -> None:
    """Call this inside the write's own transaction."""
    connection.execute(
        SQL["record"], [workspace_id, caller.name, caller.grant.token, action, Jsonb(details)]
    )
