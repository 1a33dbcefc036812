"""The commits behind a branch's drafts, also where the drafts are older than the hot log."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from patchdiff_hub.protocol.history.archives import Damaged
from patchdiff_hub.protocol.refusals import Refusal
from patchdiff_hub.storage import ledger
from patchdiff_hub.storage.branches import BranchKey
from patchdiff_hub.storage.database import Connection
from patchdiff_hub.storage.history import archives, hot
from patchdiff_hub.storage.history.archives import Filter
from patchdiff_hub.storage.ledger import Unsaved

# Archived rows stay hot for an unsaved draft until this many later seqs are archived too.
# Otherwise a workspace that is never saved would keep every row.
HELD_SEQS = 100_000
SAVE_COMMITS = 1_000  # Of the archived ones, enough for the intents that a save reports.


def by_agent(connection: Connection, root: Path, key: BranchKey, agent: str | None) -> list[int]:
    """Their seqs, oldest first. Refuses rather than leave one out."""
    with hot.snapshot(connection):
        recent = ledger.unsaved(connection, key, agent=agent)
        try:
            older = {each.seq for each in _archived(connection, root, key, agent, None)}
        except Damaged as damage:
            message = f"Not all of that work can be found, since {damage}. Revert by `seq`."
            raise Refusal("not_found", message) from None
    return sorted(older.union(each.seq for each in recent))


def of_paths(connection: Connection, root: Path, key: BranchKey, paths: list[str]) -> list[Unsaved]:
    """For a save, oldest first: the hot ones, and the first of those in archives that are there."""
    with hot.snapshot(connection):
        found = set(ledger.unsaved(connection, key, paths=paths))
        with suppress(Damaged):  # A lost archive must not stop a save.
            found.update(islice(_archived(connection, root, key, None, paths), SAVE_COMMITS))
    return sorted(found)


def _archived(
    connection: Connection, root: Path, key: BranchKey, agent: str | None, paths: list[str] | None
) -> Iterator[Unsaved]:
    shed = archives.latest(connection, key.workspace).last_seq - HELD_SEQS
    starts = hot.draft_starts(connection, key, paths) if shed > 0 else {}
    if not starts or min(starts.values()) > shed:
        return
    wanted = Filter(min(starts.values()) - 1, shed + 1, ("commit",), agent)
    for archive in archives.catalogue(connection, key.workspace, wanted):
        for entry in filter(wanted.admits, archives.read(root, archive, agent)):
            seq = entry["seq"]
            if entry["branch"] == key.branch and any(
                starts.get(change["path"], seq + 1) <= seq for change in entry["changes"]
            ):
                yield Unsaved(seq, entry["agent"], entry["intent"])
