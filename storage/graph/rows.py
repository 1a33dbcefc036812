"""What the graph's queries have in common."""

from psycopg.rows import dict_row

from patchdiff_hub.protocol.refusals import Json
from patchdiff_hub.storage.database import Connection


def rows(connection: Connection, query: bytes, /, **parameters: object) -> list[Json]:
    """Rows by column name. Each call is planned anew, so filters that are null cost nothing."""
    with connection.cursor(row_factory=dict_row) as cursor:
        return cursor.execute(query, parameters, prepare=False).fetchall()


def containing(text: str) -> str:
    """The LIKE pattern for a literal substring."""
    return "%" + text.replace("\\", "\\\\").replace("%", "\\%").replace("_", "\\_") + "%"
