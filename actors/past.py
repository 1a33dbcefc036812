"""What earlier commits did, with their texts."""

from collections.abc import Sequence
from itertools import groupby

from patchdiff_hub.actors.workspace import Workspace
from patchdiff_hub.protocol.edits.rewrites import Rewrite, rewrites_of
from patchdiff_hub.protocol.files import File
from patchdiff_hub.protocol.refusals import Refusal
from patchdiff_hub.storage import ledger, texts
from patchdiff_hub.storage.database import Connection


async def commits(workspace: Workspace, seqs: Sequence[int]) -> list[list[Rewrite]]:
    """The changes of each commit or discard, oldest first."""

    def load(connection: Connection) -> list[list[Rewrite]]:
        def file(sha: bytes | None, executable: bool | None) -> File | None:
            stored = sha and texts.load(connection, workspace.site.id, sha)
            return File(stored.text, bool(executable)) if stored else None

        rows = [r for r in ledger.of_seqs(connection, workspace.site.id, seqs) if r.kind != "save"]
        if missing := set(seqs) - {row.seq for row in rows}:
            raise Refusal(
                "not_found",
                f"Seq {min(missing)} is not a commit or a discard. patchdiff_history lists them.",
            )
        return [
            rewrites_of(
                [
                    Rewrite(
                        row.path,
                        file(row.before, row.was_executable),
                        file(row.after, row.executable),
                        row.renamed_from,
                    )
                    for row in group
                ]
            )
            for _, group in groupby(rows, key=lambda row: row.seq)
        ]

    return await workspace.database.run(load)
