"""Drafts and commits as patches that `git apply` takes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import trio

from patchdiff_hub.actors import drafts, past
from patchdiff_hub.actors.branch.view import View
from patchdiff_hub.actors.drafts import Drafted
from patchdiff_hub.actors.workspace import Workspace
from patchdiff_hub.protocol.edits.rewrites import Rewrite, rewrites_of
from patchdiff_hub.protocol.files import Change, File, Text, content_of
from patchdiff_hub.protocol.patches import file_patch
from patchdiff_hub.protocol.refusals import invalid
from patchdiff_hub.storage import ledger
from patchdiff_hub.storage.branches import BranchKey


async def diff(
    workspace: Workspace, branch: str, paths: Sequence[str] | None, seq: int | None, by: str | None
) -> str:
    """The drafts against the disk; or the commit `seq`, or those `by` an agent."""
    if seq is None and by is None:

        async def work(view: View) -> list[Drafted]:
            chosen = drafts.choose(view, paths)
            return await drafts.look(view, [p for p in chosen if drafts.is_allowed(view, p)])

        return await trio.to_thread.run_sync(of_drafts, await workspace.on_branch(branch, work))
    if seq is not None and by is not None:
        raise invalid("Give `seq` or `by`, not both.")
    key = BranchKey(workspace.site.id, branch)
    unsaved = await workspace.database.run(ledger.unsaved, key, agent=by) if by else []
    commits = await past.commits(workspace, [seq] if seq else [each.seq for each in unsaved])
    rewrites = [rewrite for commit in commits for rewrite in commit]
    if paths is not None:
        named = tuple(f"{workspace.site.tree.resolve(path)}/" for path in paths)
        rewrites = [each for each in rewrites if f"{each.path}/".startswith(named)]
    return await trio.to_thread.run_sync(_patch, rewrites)


def of_drafts(found: Iterable[Drafted]) -> str:
    """It is between the files' bytes, so line endings and byte order marks are as on disk."""

    def as_file(raw: bytes | None, executable: bool) -> File | None:
        return None if raw is None else File(Text(raw.decode(), raw), executable)

    changes = [
        Rewrite(
            each.path,
            each.disk and as_file(each.disk.raw, each.disk.executable),
            each.file and as_file(each.raw(), each.file.executable),
            each.draft.renamed_from,
        )
        for each in found
    ]
    # Git takes a rename only from a path that it empties to one that was empty.
    gone = {change.path for change in changes if change.new is None}
    plain = [
        change
        if change.renamed_from in gone and not change.base
        else replace(change, renamed_from=None)
        for change in changes
    ]
    return _patch(rewrites_of(plain))


def of_changes(changes: Iterable[Change]) -> str:
    return _patch(
        rewrites_of([Rewrite(c.path, c.before, c.after, c.renamed_from) for c in changes])
    )


def _patch(rewrites: Iterable[Rewrite]) -> str:
    return "".join(
        file_patch(
            (each.renamed_from or each.path) if each.base else None,
            each.path if each.new else None,
            content_of(each.base),
            content_of(each.new),
            bool(each.base and each.base.executable),
            bool(each.new and each.new.executable),
        )
        for each in rewrites
    )
