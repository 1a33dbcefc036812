"""The root commits that a workspace is claimed by, which live in its settings."""

from patchdiff_hub.protocol.callers import Caller
from patchdiff_hub.protocol.sync.claims import Verdict, judge
from patchdiff_hub.storage import workspaces
from patchdiff_hub.storage.database import Connection, load_queries
from patchdiff_hub.storage.graph import audit

SQL = load_queries(__file__)


def check(connection: Connection, name: str, roots: frozenset[str] | None) -> None:
    """Refuse another repository's roots, and change nothing."""
    judge(_held(connection, "held", name), roots, adopt=False)


def claim(
    connection: Connection,
    name: str,
    caller: Caller,
    roots: frozenset[str] | None,
    *,
    adopt: bool = False,
) -> Verdict:
    """Add `roots` to the claim, or refuse. Of two who race, one wins. Needs a transaction."""
    held = _held(connection, "held", name)
    verdict = judge(held, roots, adopt=adopt)
    if not roots or roots <= held:
        return verdict
    workspace = workspaces.find_or_create(connection, name)
    held = _held(connection, "held_locked", name)
    verdict = judge(held, roots, adopt=adopt)
    connection.execute(SQL["set"], [sorted(held | roots), workspace.id])
    audit.record(connection, workspace.id, caller, "claim", {"claim": verdict, "roots": [*roots]})
    return verdict


def _held(connection: Connection, query: str, name: str) -> frozenset[str]:
    row = connection.execute(SQL[query], [name]).fetchone()
    return frozenset(row[0] or () if row else ())
