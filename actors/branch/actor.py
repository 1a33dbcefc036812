"""The branch actor: it runs all the jobs that wait, writes them as one, and only then answers.

It decides from memory and lets PostgreSQL check that the branch has not moved, which costs one
round trip. If another hub has moved it, the actor takes the branch's row, catches up and runs the
jobs again. So a job may run more than once, and must change nothing but its batch.
"""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from patchdiff_hub.actors.branch.batch import Batch, Defer, Memory
from patchdiff_hub.actors.branch.view import View
from patchdiff_hub.actors.site import Site
from patchdiff_hub.actors.supervisor import Letter
from patchdiff_hub.protocol.refusals import Refusal, unavailable
from patchdiff_hub.storage import branches
from patchdiff_hub.storage.branches import BranchKey, News, Receipt
from patchdiff_hub.storage.database import Connection

CONTENDED_BATCHES = 8  # After meeting another hub, lock first for this many, and decide once.

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Job:
    work: Callable[[View], Awaitable[Any]]
    receipt_key: bytes | None = None


class BranchActor:
    def __init__(self, site: Site, branch: str) -> None:
        self._site = site
        self._key = BranchKey(site.id, branch)
        self._memory: Memory | None = None
        self._contended = 0

    async def receive(self, letters: list[Letter[Job]]) -> None:
        if self._memory is None:
            self._memory = Memory()
            news = await self._site.database.run(branches.news, self._key, 0)
            _learn(self._site, self._memory, news)
        while letters:
            jobs = [letter.message for letter in letters]
            try:
                results = await self._run(self._memory, jobs)
            except Refusal:
                raise
            except Exception:
                if len(letters) == 1:
                    raise
                log.exception("A batch failed, so its jobs run one by one")
                for letter in letters:
                    await self._receive_alone(letter)
                return
            for letter, result in zip(letters, results, strict=False):
                letter.answer(result)
            letters = letters[len(results) :]

    async def _receive_alone(self, letter: Letter[Job]) -> None:
        try:
            await self.receive([letter])
        except Refusal:
            raise
        except Exception:
            log.exception("A job could not be written")
            letter.answer(unavailable("The hub failed during this call.", outcome_unknown=True))

    async def _run(self, memory: Memory, jobs: list[Job]) -> list[Any]:
        """The results of the first jobs, now durable. The rest wait for another batch."""
        if self._contended:
            self._contended -= 1
        else:
            batch = Batch(self._site, self._key.branch, memory, self._site.database)
            results = await _decide(batch, jobs)
            if await _write_if_current(batch):
                return results

        known = memory.revision
        keys = [job.receipt_key for job in jobs if job.receipt_key]
        async with locked(self._site, {self._key.branch: memory}, keys) as (batch,):
            if memory.revision != known:
                self._contended = CONTENDED_BATCHES
            return await _decide(batch, jobs)


@asynccontextmanager
async def locked(
    site: Site, memories: dict[str, Memory], receipt_keys: Sequence[bytes] = ()
) -> AsyncIterator[list[Batch]]:
    """A batch on each branch, under its row lock. All are written if the block ends well."""

    def begin(connection: Connection) -> tuple[list[News | None], dict[bytes, Receipt]]:
        connection.execute("BEGIN")
        news = {
            branch: branches.lock(connection, BranchKey(site.id, branch), memories[branch].revision)
            for branch in sorted(memories)  # One order for all, or two could wait on each other.
        }
        receipts = branches.receipts(connection, site.id, receipt_keys)
        return [news[branch] for branch in memories], receipts

    def finish(connection: Connection, batches: list[Batch]) -> list[bool | None]:
        ended = [branches.write(connection, b.key, b.memory.revision, b.writes) for b in batches]
        assert None not in ended, "A locked branch moved."
        connection.execute("COMMIT" if batches else "ROLLBACK")
        return ended

    async with site.database.session() as session:
        all_news, receipts = await session.run(begin)
        for memory, news in zip(memories.values(), all_news, strict=True):
            if news:
                _learn(site, memory, news)
        batches = [
            Batch(site, name, memory, session, receipts) for name, memory in memories.items()
        ]
        yield batches
        written = [batch for batch in batches if batch.writes]
        for batch, ended in zip(written, await session.run(finish, written), strict=True):
            batch.was_written(bool(ended))


async def _decide(batch: Batch, jobs: list[Job]) -> list[Any]:
    view = View(batch)
    results: list[Any] = []
    for job in jobs:
        try:
            results.append(await job.work(view))
        except Defer:
            break
        except Refusal as refusal:
            if refusal.code == "unavailable":
                raise
            results.append(refusal)
        except Exception:
            log.exception("A job failed")
            results.append(unavailable("The hub failed during this call.", outcome_unknown=False))
        if batch.is_full:
            break
        await view.let_others_run()
    return results


async def _write_if_current(batch: Batch) -> bool:
    """A batch that only read is checked too, so that a read sees what any hub has acknowledged."""
    known = batch.memory.revision
    if not batch.writes:
        return await batch.database.run(branches.revision, batch.key) == known
    ended = await batch.database.run(branches.write, batch.key, known, batch.writes)
    if ended is not None:
        batch.was_written(ended)
    return ended is not None


def _learn(site: Site, memory: Memory, news: News) -> None:
    memory.learn(news)
    if any(state.draft and state.draft.saving for state in news.files):
        site.save_in_doubt.ring()
