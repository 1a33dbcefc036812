"""The listener actor."""

import trio

from patchdiff_hub.storage.database import Database


class Listener:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def run(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        task_status.started()
