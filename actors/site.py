"""What all the actors of one workspace share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from uuid import UUID

import trio

from patchdiff_hub.protocol.notices import Notices
from patchdiff_hub.storage.database import Database
from patchdiff_hub.storage.texts import TextCache
from patchdiff_hub.storage.tree import Tree


class Bell:
    """Wakes one background task. A ring while that task is busy is kept for its next wait."""

    def __init__(self) -> None:
        self._rung = trio.Event()

    def ring(self) -> None:
        self._rung.set()

    async def wait(self) -> None:
        await self._rung.wait()
        self._rung = trio.Event()


@dataclass(frozen=True)
class Site:
    id: UUID
    name: str
    tree: Tree
    database: Database  # For commits alone, so that no slow query stands in their way.
    texts: TextCache
    notices: Notices
    on_batch: Callable[[int], None]
    cycle_ended: Bell = field(default_factory=Bell)
    save_in_doubt: Bell = field(default_factory=Bell)  # A save may have lost the hub that ran it.
