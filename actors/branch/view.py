"""A branch's files as a job sees them: its drafts, laid over the disk as it is now."""

import time
from dataclasses import replace

import trio

from patchdiff_hub.actors.branch.batch import Batch
from patchdiff_hub.protocol import limits
from patchdiff_hub.protocol.drafts import DISK, Draft, folders_of
from patchdiff_hub.protocol.drift import Drift
from patchdiff_hub.protocol.edits.workbench import Place
from patchdiff_hub.protocol.files import Change, File, Text, sha_of
from patchdiff_hub.protocol.log import Author, Entry
from patchdiff_hub.protocol.merge import Side
from patchdiff_hub.protocol.refusals import Refusal, invalid

TURN_SECONDS = 0.004  # How long jobs may keep the event loop to themselves.
RENAMES_MAX = 16  # Followed to find where a file has gone.
BY_DISK = Author(DISK, intent="Changed outside the hub")


class View:
    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.tree = batch.site.tree
        self._turn_ends = time.monotonic() + TURN_SECONDS

    async def let_others_run(self) -> None:
        if time.monotonic() > self._turn_ends:
            await trio.lowlevel.checkpoint()
            self._turn_ends = time.monotonic() + TURN_SECONDS

    async def look_up(self, given: str) -> tuple[str, Place]:
        """A path as a client gave it: its one true spelling, and what is there."""
        try:
            path = self.tree.resolve(given)
        except Refusal as refusal:
            return given, Place(None, refusal)
        return path, await self.place(path)

    async def place(self, path: str) -> Place:
        """What is at a resolved path, once any change on disk is merged into its draft."""
        await self.let_others_run()
        disk = self.disk(path)
        if draft := self.batch.state(path).draft:
            if draft.renamed_from:
                await self.reconcile(draft.renamed_from)
            await self._reconcile(path, disk)
        state = self.batch.state(path)
        file = await self._drafted(state.draft, disk) if state.draft else disk
        if isinstance(file, Refusal):
            obstacle = file.details.get("obstacle")
            return Place(None, file, obstacles=(obstacle,) if obstacle else ())
        if file:
            return Place(file, former_paths=state.former_paths)
        return self._vacant(path)

    def disk(self, path: str) -> File | Refusal | None:
        try:
            found = self.tree.read(path)
        except Refusal as refusal:
            obstacle = refusal.details.get("obstacle", path)
            draft = self.batch.state(obstacle).draft
            return None if obstacle != path and draft and draft.sha is None else refusal
        return found and File(Text(found.text, found.sha), found.executable)

    async def text(self, sha: bytes | None) -> Text | None:
        """A text that a draft or the hot log refers to, and that is therefore stored."""
        text = await self.batch.text(sha) if sha else None
        assert text or not sha, "A text that is in use is not stored."
        return text

    async def file(self, path: str, sha: bytes | None) -> File | None:
        """A stored text, with the mode that the path has on disk."""
        text, disk = await self.text(sha), self.disk(path)
        return File(text, isinstance(disk, File) and disk.executable) if text else None

    async def draft_file(self, path: str) -> File | None:
        draft = self.batch.state(path).draft
        assert draft
        return await self._drafted(draft, self.disk(path))

    def has_left_git_branch(self, draft: Draft) -> bool:
        now = self.tree.git_branch()
        return None not in (now, draft.git_branch) and now != draft.git_branch

    async def reconcile(self, path: str) -> Drift | Refusal | None:
        """Merge a change on disk into the path's draft. Returns what stands in the way of that."""
        await self.let_others_run()
        return await self._reconcile(path, self.disk(path))

    async def drift(self, path: str, disk: File | None) -> Drift | None:
        draft = self.batch.state(path).draft
        if draft is None or draft.saving or sha_of(disk) == draft.disk_sha:
            return None
        carrier = self.batch.state(self._carrier(path, disk)).draft
        assert carrier
        base, drafted = await self.text(draft.disk_sha), await self.text(carrier.sha)
        return Drift(path, base, drafted, disk.text if disk else None)

    async def fold(
        self, drift: Drift, disk: File | None, author: Author = BY_DISK, prefer: Side | None = None
    ) -> Entry | Drift | None:
        """Make the disk text the draft's base, with a commit if that changes the draft."""
        if drift.cost > limits.THREAD_CHARS:
            folded = await trio.to_thread.run_sync(drift.fold, prefer)
        else:
            folded = drift.fold(prefer)
        if isinstance(folded, Drift):
            return folded
        carrier = self._carrier(drift.path, disk)
        before = await self.draft_file(carrier)
        if disk:
            self.batch.keep(disk.text, drift.base)
        entry = None
        # The base moves first, so that a draft which now equals the disk is closed.
        state = self.batch.state(drift.path)
        assert state.draft
        moved = replace(state.draft, disk_sha=sha_of(disk))
        if folded == drift.draft and not prefer:
            self.batch.set_states(replace(state, draft=moved.unless_empty()))
        else:
            mode = before or disk
            after = File(folded, bool(mode and mode.executable)) if folded else None
            change = Change.between(carrier, before, after)
            if after:
                self.batch.keep(after.text, drift.draft, change.difference.delta)
            self.batch.set_states(replace(state, draft=moved))
            entry = self.batch.commit(Entry("commit", author, [carrier], [change]))
        return entry

    async def _reconcile(self, path: str, disk: File | Refusal | None) -> Drift | Refusal | None:
        if isinstance(disk, Refusal):
            return disk
        drift = await self.drift(path, disk)
        draft = self.batch.state(path).draft
        # Another git branch's text is not taken in unasked. If it held the same change as the
        # draft, going back would look like a person undoing that change.
        if drift is None or draft is None or self.has_left_git_branch(draft):
            return drift
        try:
            outcome = await self.fold(drift, disk)
        except Refusal as refusal:
            if refusal.code != "too_large":
                raise
            return drift
        return outcome if isinstance(outcome, Drift) else None

    def _carrier(self, path: str, disk: File | None) -> str:
        """The draft that holds this disk file's text: its own, or that of its new name."""
        draft = self.batch.state(path).draft
        if disk and draft and draft.sha is None and (target := self._renamed_to(path)):
            moved = self.batch.state(target).draft
            if moved and moved.renamed_from == path:
                return target
        return path

    async def _drafted(self, draft: Draft, disk: File | Refusal | None) -> File | None:
        text = await self.text(draft.sha)
        executable = draft.executable
        if executable is None:
            executable = isinstance(disk, File) and disk.executable
        return File(text, executable) if text else None

    def _renamed_to(self, path: str) -> str | None:
        for _ in range(RENAMES_MAX):
            target = self.batch.state(path).renamed_to
            if target is None:
                return None
            draft = self.batch.state(target).draft
            if draft.sha if draft else self.tree.exists(target):
                return target
            path = target
        return None

    def _vacant(self, path: str) -> Place:
        """A drafted file may stand where this path needs a directory, or the reverse."""
        refusal, batch = None, self.batch
        if others := [*filter(batch.has_drafted_file, folders_of(path))]:
            message = f"{path} cannot exist while {others[0]} is a file. Use another path."
            refusal = invalid(message, obstacle=others[0])
        elif others := batch.drafted_files_in(path):
            refusal = invalid(f"{path} is a directory. Name a file in it.", obstacle=others[0])
        return Place(None, refusal, self._renamed_to(path), obstacles=tuple(others))
