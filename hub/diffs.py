"""Drafts and commits as patches that `git apply` takes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import trio

from patchdiff_hub.actors import drafts
from patchdiff_hub.actors.branch.view import View
from patchdiff_hub.actors.drafts import Drafted
from patchdiff_hub.actors.history import past
from patchdiff_hub.actors.workspace import Workspace
from patchdiff_hub.protocol.edits.rewrites import Rewrite, rewrites_of
from patchdiff_hub.protocol.files import Change, File, Text, content_of
from patchdiff_hub.protocol.limits import MIB
from patchdiff_hub.protocol.patches import file_patch
from patchdiff_hub.protocol.refusals import Refusal, invalid
from patchdiff_hub.storage.history.archives import Filter
from patchdiff_hub.storage.history.reader import Reader

PATCH_CHARS = 32 * MIB  # Of all of one agent's commits.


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
    named = None if paths is None else tuple(f"{workspace.site.tree.resolve(p)}/" for p in paths)
    work_out = partial(_of_commits, seq=seq, by=by, named=named)
    return await past.read(workspace, work_out, past.COMMITS_SECONDS)


def _of_commits(
    reader: Reader, seq: int | None, by: str | None, named: tuple[str, ...] | None
) -> str:
    """One commit's patch after another, oldest first."""
    commits: Iterable[tuple[str, list[Rewrite]]]
    if seq is None:
        found = reader.commits(Filter(kinds=("commit",), agent=by))
        commits = ((f"# Seq {number}\n", each) for number, each in found)
    else:
        commits = (("", each) for each in past.commits(reader, [seq]))
    patches, size = [], 0
    for heading, commit in commits:
        patch = _patch(each for each in commit if _is_under(each, named))
        patches.append(patch and heading + patch)
        size += len(patch)
        if size > PATCH_CHARS and seq is None:
            message = f"The commits of {by} make too long a patch. Use `paths`, or one `seq`."
            raise Refusal("too_large", message)
    # `git apply` passes over lines that lie outside any file's patch.
    notes = [f"# Cycle {cycle} is left out: {why}.\n" for cycle, why in reader.lost.items()]
    return "".join(patches if seq else notes + patches)


def _is_under(rewrite: Rewrite, named: tuple[str, ...] | None) -> bool:
    ends = filter(None, (rewrite.path, rewrite.renamed_from))
    return named is None or any(f"{path}/".startswith(named) for path in ends)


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
