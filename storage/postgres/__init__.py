"""The embedded PostgreSQL: a private server that lives and ends with its hub."""

from patchdiff_hub.storage.postgres.server import Server, embedded

__all__ = ["Server", "embedded"]
