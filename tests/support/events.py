"""Events written by direct SQL, and a WebSocket subscriber to a hub."""

import json
from contextlib import asynccontextmanager
from urllib.parse import urlencode

import psycopg
import trio
from trio_websocket import connect_websocket_url

PATIENCE_SECONDS = 60


class Writer:
    """Writes to one workspace, which it makes, as someone in psql would."""

    def __init__(self, url, name):
        self.name = name
        self.connection = psycopg.connect(url, autocommit=True)
        self.sql("INSERT INTO workspaces (name) VALUES (%s) ON CONFLICT DO NOTHING", name)
        [(self.id,)] = self.sql("SELECT id FROM workspaces WHERE name = %s", name)

    def sql(self, statement, *parameters):
        return self.connection.execute(statement, parameters or None)

    def nodes(self, count=1, title="Goal"):
        self.sql(
            "INSERT INTO decision_nodes (workspace_id, node_type, title) "
            "SELECT %s, 'goal', %s FROM generate_series(1, %s)",
            *(self.id, title, count),
        )

    def commits(self, count=1, notify=True, **fields):
        """Events such as an edit leaves."""
        body = {"table": "append_only_pdcp_logs", "op": "COMMIT", "branch": "", "agent": "ada"}
        with self.connection.transaction():
            [(seq,)] = self.sql(
                "UPDATE workspace_counters SET seq = seq + %s WHERE workspace_id = %s "
                "RETURNING seq",
                *(count, self.id),
            )
            self.sql(
                "INSERT INTO events SELECT %s, generate_series(%s::bigint, %s), now(), %s",
                *(self.id, seq - count + 1, seq, json.dumps(body | {"paths": ["a.py"]} | fields)),
            )
            if notify:
                self.sql("SELECT pg_notify('patchdiff_events', %s)", f"{self.id}:{seq}")

    def forget(self, condition):
        self.sql(f"DELETE FROM events WHERE workspace_id = %s AND {condition}", self.id)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.connection.close()


@asynccontextmanager
async def subscriber(hub, headers=(), **query):
    """A WebSocket on `/events`, which is cut without a goodbye when the block ends."""
    url = f"ws{hub.url.removeprefix('http')}/events?{urlencode({'token': hub.token} | query)}"
    with trio.fail_after(PATIENCE_SECONDS):
        async with trio.open_nursery() as nursery:
            socket = await connect_websocket_url(nursery, url, extra_headers=list(headers))
            try:
                yield socket
            finally:
                await trio.aclose_forcefully(socket)
                nursery.cancel_scope.cancel()


async def receive(socket, count=1):
    return [json.loads(await socket.get_message()) for _ in range(count)]
