"""The `events` table, and the notifications that say when to read it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from uuid import UUID

import psycopg
import trio

from patchdiff_hub.protocol.events import Frame
from patchdiff_hub.storage.database import CONNECT_SECONDS, Connection, load_queries

SQL = load_queries(__file__)

PAGE_FRAMES = 500  # Decoding these takes about a millisecond, which other callers can spare.
PAGE_BYTES = 256 * 1024
NUMBERED_ROWS = 500  # Holds the workspace's counter, and so its edits, for a few milliseconds.
KEEPALIVE_SECONDS = 5  # A silent connection to a lost host is given up after four of these.


@dataclass(frozen=True, slots=True)
class Head:
    """A workspace and its last seq."""

    id: UUID
    name: str
    seq: int


@dataclass
class News:
    """Notifications, folded: the last seq of each workspace, and who has events to number."""

    seqs: dict[UUID, int] = field(default_factory=dict)
    unnumbered: set[UUID] = field(default_factory=set)


def heads(connection: Connection, name: str | None = None) -> list[Head]:
    return [Head(*row) for row in connection.execute(SQL["heads"], {"name": name})]


def unnumbered(connection: Connection) -> list[UUID]:
    return [workspace for (workspace,) in connection.execute(SQL["unnumbered"])]


def page(connection: Connection, head: Head, since: int) -> list[Frame]:
    bounds = {"since": since, "head": head.seq, "frames": PAGE_FRAMES, "bytes": PAGE_BYTES}
    rows = connection.execute(SQL["page"], {"workspace": head.id, **bounds}).fetchall()
    return [Frame(head.name, *row) for row in rows]


def number(connection: Connection, workspace: UUID) -> bool:
    """Number one batch of committed graph events, and say whether there may be more."""
    cursor = psycopg.ClientCursor(connection)  # It can send several statements as one transaction.
    cursor.execute(SQL["number"], {"workspace": workspace, "rows": NUMBERED_ROWS})
    [(moved, _)] = cursor.set_result(-1)
    return bool(moved == NUMBERED_ROWS)


class Notifications:
    """A listening connection. Waiting on it takes no thread. Its loss raises `psycopg.Error`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def receive(self) -> News:
        await trio.lowlevel.checkpoint()
        while not (arrived := list(self._connection.notifies(timeout=0))):
            await trio.lowlevel.wait_readable(self._connection.fileno())
        news = News()
        for notification in arrived:
            workspace, _, seq = notification.payload.partition(":")
            with suppress(ValueError):  # Any user of the database can send anything here.
                if notification.channel == "patchdiff_events":
                    news.seqs[UUID(workspace)] = int(seq)
                else:
                    news.unnumbered.add(UUID(workspace))
        return news


@asynccontextmanager
async def listen(url: str) -> AsyncIterator[Notifications]:
    def connect() -> Connection:
        connection = psycopg.connect(
            url,
            autocommit=True,
            application_name="patchdiff listener",
            connect_timeout=CONNECT_SECONDS,
            keepalives_idle=KEEPALIVE_SECONDS,
            keepalives_interval=KEEPALIVE_SECONDS,
            keepalives_count=3,
        )
        connection.execute(SQL["listen"])
        return connection

    connection = await trio.to_thread.run_sync(connect, abandon_on_cancel=True)
    try:
        yield Notifications(connection)
    finally:
        connection.close()
