"""Archiving old cycles, and collecting storage that is past its time."""

from patchdiff_hub.actors.workspace import Workspace


async def run(workspace: Workspace) -> None:
    """The workspace's background task. It must outlive any failure."""
