"""Sessions with no state: the id holds all that there is to know, so any hub can serve it."""

import secrets
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

from patchdiff_hub.protocol.callers import Caller, Grant

ID_CHARS = 2_048
CLIENT_CHARS = 64
SUFFIX_CHARS = 6  # Of 500 sessions, two share a name about once in 130 swarms.
NAMELESS = "anonymous"


def describe(client_info: Any) -> tuple[str, str]:
    """A client's name and version, fit to be stored and shown."""
    given = client_info if isinstance(client_info, dict) else {}
    return _printable(given.get("name")), _printable(given.get("version"))


def new_id(revision: str, client_info: Any) -> str:
    fields = [secrets.token_hex(16), revision, *describe(client_info)]
    return ":".join(quote(field, safe="") for field in fields)


def revision_of(session: str | None) -> str | None:
    """What `initialize` agreed. Clients before 2025-06-18 do not repeat it in a header."""
    return session.split(":")[1] if session and session.count(":") == 3 else None


@lru_cache(maxsize=2_048)
def caller_of(header: bytes | None, grant: Grant) -> Caller:
    """An id that no hub made is a session too, of a client whose name is unknown."""
    if not header:
        return Caller(NAMELESS, grant, named=False)
    session = header[:ID_CHARS].decode("latin-1")
    fields = session.split(":")
    client, version = (
        (_printable(unquote(field)) for field in fields[2:]) if len(fields) == 4 else ("", "")
    )
    name = f"{client or NAMELESS}-{_printable(session[:SUFFIX_CHARS])}"
    return Caller(name, grant, False, session, client, version)


def _printable(value: Any) -> str:
    text = value[:CLIENT_CHARS] if isinstance(value, str) else ""
    return text if text.isprintable() else "".join(filter(str.isprintable, text))
