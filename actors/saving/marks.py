"""A save's steps on its branch: checking and marking the drafts, and settling them afterwards.

Edits go on meanwhile. The save writes each draft as it was when marked, and later edits stay
behind as a draft over the saved text.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import trio

from patchdiff_hub.actors import drafts
from patchdiff_hub.actors.branch.view import View
from patchdiff_hub.actors.drafts import Drafted
from patchdiff_hub.actors.workspace import Workspace
from patchdiff_hub.protocol.deltas import Difference
from patchdiff_hub.protocol.drafts import after_save, folders_of
from patchdiff_hub.protocol.drift import Drift, drift_refusal
from patchdiff_hub.protocol.encoding import Eol
from patchdiff_hub.protocol.files import Change
from patchdiff_hub.protocol.log import Author, Entry
from patchdiff_hub.protocol.merge import Side
from patchdiff_hub.protocol.refusals import Refusal
from patchdiff_hub.storage import branches
from patchdiff_hub.storage.journals import Journal


@dataclass(frozen=True)
class SaveRequest:
    branch: str
    author: Author
    paths: Sequence[str] | None = None
    eol: Eol = "keep"
    onto: str | None = None


async def examine(view: View, request: SaveRequest, only_checks: bool = False) -> list[Drafted]:
    """The drafts to save, with every change on disk merged in. Refuses if one cannot be saved.

    A check does not move drafts `onto` another git branch, so it takes in none of that one's text.
    """
    paths = drafts.choose(view, request.paths)
    # A file that gave way to a folder must go before anything in that folder can be written.
    folders = {folder for path in paths for folder in folders_of(path)}
    if in_the_way := [folder for folder in folders if view.batch.state(folder).draft]:
        paths = drafts.choose(view, [*paths, *in_the_way])
    for path in paths:
        await view.let_others_run()
        if view.tree.resolve(path) != path:
            raise Refusal(
                "forbidden_path",
                f"{path} has become a symlink, or lies under one, so nothing was saved. "
                "Discard its draft, or remove the link.",
                path=path,
            )
    _settle_git_branch(view, paths, request.onto, only_checks)
    found = await drafts.look(view, paths)
    for each in found:
        if isinstance(each.trouble, Refusal):
            raise Refusal(
                "external_disk_drift",
                f"Nothing was saved, since a draft's file changed on disk. {each.trouble.message} "
                "Or discard that draft, or leave it out with `paths`.",
                conflicts=[{"path": each.path, "draft": None, "disk": None, "disk_version": None}],
            )
    drifts = [each.trouble for each in found if isinstance(each.trouble, Drift)]
    if only_checks:
        drifts = [each for each in drifts if await trio.to_thread.run_sync(each.fold) is each]
    if drifts:
        raise drift_refusal(drifts)
    return found


async def mark(view: View, request: SaveRequest) -> tuple[list[Drafted], int]:
    """Also returns the seq that these drafts are up to."""
    found = await examine(view, request)
    view.batch.defer_unless_written()
    position = await view.batch.database.run(branches.position, view.batch.site.id)
    for each in found:
        state = view.batch.state(each.path)
        view.batch.set_states(replace(state, draft=replace(each.draft, saving=True)))
    return found, position.seq


async def settle(
    view: View, journal: Journal | None = None, on_disk: Collection[str] = (), ends: bool = False
) -> Entry | None:
    """Take the marks off. The drafts in `on_disk` were written; with `ends`, log the save."""
    batch, saved = view.batch, journal.drafts if journal else {}
    changes = []
    for path in on_disk if ends else ():
        file = await view.file(path, saved[path].sha)
        changes.append(Change(path, file, file, Difference([], [])))
    entry = (
        batch.log(Entry("save", journal.author, [*on_disk], changes)) if journal and ends else None
    )

    written = set(on_disk)
    moved = {saved[path].renamed_from: path for path in on_disk if saved[path].renamed_from}
    for path, draft in batch.drafts().items():
        if journal and draft.saving and path in written:
            left = after_save(draft, saved[path])
        else:
            # A file that was renamed again meanwhile now inherits from where the save put it.
            origin = moved.get(draft.renamed_from, draft.renamed_from)
            left = replace(draft, saving=False, renamed_from=origin).unless_empty()
        state = batch.state(path)
        if journal and not written.isdisjoint((path, *state.former_paths)):
            batch.writes.since[path] = {"seq": journal.seq + 1}
        if left != draft or path in batch.writes.since:
            batch.set_states(replace(state, draft=left))
    return entry


async def resolve(
    workspace: Workspace, branch: str, author: Author, given: str, prefer: Side, disk_version: str
) -> Entry:
    async def work(view: View) -> Entry:
        path = view.tree.resolve(given)
        disk = view.disk(path)
        if isinstance(disk, Refusal):
            raise disk
        drift = await view.drift(path, disk)
        if drift is None:
            message = f"{path} is not in conflict with the disk now. Save again."
            raise Refusal("stale_version", message)
        if drift.disk_version != disk_version:
            raise Refusal(
                "stale_version",
                f"The draft of {path} or its file has changed since that `disk_version`. "
                "Look at `conflicts`, and resend with the one there.",
                conflicts=[drift.to_json()],
            )
        entry = await view.fold(drift, disk, author, prefer)
        assert isinstance(entry, Entry)
        return entry

    return await workspace.on_branch(branch, work)


def _settle_git_branch(view: View, paths: list[str], onto: str | None, only_checks: bool) -> None:
    now = view.tree.git_branch()
    for state in map(view.batch.state, paths):
        if state.draft and view.has_left_git_branch(state.draft):
            if onto != now:
                raise Refusal(
                    "git_branch_changed",
                    f"These drafts began on the git branch {state.draft.git_branch}, and the "
                    f"repository is now on {now}. Switch back, or save with `onto` set to {now}.",
                    began_on=state.draft.git_branch,
                    git_branch=now,
                )
            if not only_checks:
                view.batch.set_states(replace(state, draft=replace(state.draft, git_branch=now)))
