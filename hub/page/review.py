"""A draft or a commit, as the page shows it to a reviewer."""

from typing import NamedTuple

import trio

from patchdiff_hub.actors import drafts
from patchdiff_hub.actors.branch.view import View
from patchdiff_hub.actors.history import past
from patchdiff_hub.actors.workspace import Workspace
from patchdiff_hub.hub.page.authorship import Authorship, trace
from patchdiff_hub.hub.page.listing import Lister
from patchdiff_hub.protocol.drift import Drift
from patchdiff_hub.protocol.files import File, content_of, sha_of
from patchdiff_hub.protocol.refusals import Json, Refusal
from patchdiff_hub.storage.branches import BranchKey
from patchdiff_hub.storage.history import lineage

COMMIT_FILES = 50

# However many pages are open, they take one thread's share of the interpreter from the agents.
_ONE_AT_A_TIME = trio.CapacityLimiter(1)


class _Found(NamedTuple):
    base: File | None
    file: File | None
    trouble: Drift | Refusal | None


async def draft(workspace: Workspace, branch: str, path: str, wide: bool) -> Json:
    """Against the disk text that it builds on, so a drifted draft shows only the agents' work."""

    async def look(view: View) -> _Found:
        if not drafts.is_allowed(view, path):
            raise Refusal(
                "forbidden_path", f"The hub may not show {path}. Discard any draft of it."
            )
        trouble = await view.reconcile(path)
        state = view.batch.state(path).draft
        if state is None:
            raise Refusal("not_found", f"{path} has no draft. It was saved or discarded.")
        origin = state.renamed_from or path
        source = view.batch.state(origin).draft or state
        return _Found(
            await view.file(origin, source.disk_sha), await view.draft_file(path), trouble
        )

    base, file, trouble = await workspace.on_branch(branch, look)
    key = BranchKey(workspace.site.id, branch)
    steps, commits, oldest = await workspace.database.run(lineage.of_draft, key, path, sha_of(file))

    def present() -> Json:
        authorship = trace(content_of(base), content_of(file), steps, oldest)
        shown = _listed(Lister(wide), path, base, file, authorship)
        seqs = {row["seq"] for row in shown["rows"] if "seq" in row}
        shown["commits"] = {str(seq): commits[seq] for seq in seqs}
        if trouble:
            shown["drift" if isinstance(trouble, Drift) else "refusal"] = trouble.to_json()
        return shown

    return await trio.to_thread.run_sync(present, limiter=_ONE_AT_A_TIME)


async def commit(workspace: Workspace, seq: int) -> Json:
    (changes,) = await past.read(
        workspace, lambda reader: list(past.commits(reader, [seq])), past.COMMITS_SECONDS
    )

    def present() -> Json:
        lister = Lister(wide=False)
        files = [
            _listed(lister, each.path, each.base, each.new, Authorship())
            | {"renamed_from": each.renamed_from}
            for each in changes[:COMMIT_FILES]
        ]
        return {"files": files, "more_files": len(changes) - len(files)}

    return await trio.to_thread.run_sync(present, limiter=_ONE_AT_A_TIME)


def _listed(
    lister: Lister, path: str, base: File | None, file: File | None, authorship: Authorship
) -> Json:
    shown = lister.file(path, content_of(base), content_of(file), authorship)
    if file and file.executable != bool(base and base.executable):
        shown["executable"] = file.executable
    return shown
