"""Sessions with no state: the id holds all that there is to know, so any hub can serve it.

An id is `nonce:revision:client:version`. Only the nonce's first characters are ever shown.
"""

import secrets
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

from patchdiff_hub.hub.mcp import revisions
from patchdiff_hub.protocol.callers import Caller, Grant

ID_CHARS = 2_048
CLIENT_CHARS = 64
SUFFIX_CHARS = 8  # Of 500 sessions, two share a name once in 30,000 swarms.
NAMELESS = "anonymous"


def new_id(revision: str, client_info: Any) -> str:
    fields = [secrets.token_hex(16), revision, *_name_and_version(client_info)]
    return ":".join(quote(field, safe="") for field in fields)


def revision_of(caller: Caller) -> str:
    """What `initialize` agreed. Clients before 2025-06-18 do not repeat it in a header."""
    _, revision, _, _ = _fields(caller.session or "")
    return revision if revision in revisions.WITH_HANDSHAKE else revisions.UNSTATED


@lru_cache(maxsize=2_048)
def caller_of(header: bytes | None, grant: Grant) -> Caller:
    """An id that no hub made is a session too, of a client whose name is unknown."""
    if not header:
        return Caller(NAMELESS, grant, named=False)
    session = header[:ID_CHARS].decode("latin-1")
    nonce, _, client, version = (_printable(unquote(field)) for field in _fields(session))
    name = f"{client or NAMELESS}-{nonce[:SUFFIX_CHARS]}"
    return Caller(name, grant, False, session, client, version)


def described(caller: Caller, client_info: Any) -> Caller:
    """The caller of a request that names its own client."""
    client, version = _name_and_version(client_info)
    name = client if client and caller.anonymous else caller.name
    return Caller(name, caller.grant, caller.named, caller.session, client, version)


def _fields(session: str) -> list[str]:
    fields = session.split(":")
    return fields if len(fields) == 4 else [session, "", "", ""]


def _name_and_version(client_info: Any) -> tuple[str, str]:
    given = client_info if isinstance(client_info, dict) else {}
    return _printable(given.get("name")), _printable(given.get("version"))


def _printable(value: Any) -> str:
    text = value[:CLIENT_CHARS] if isinstance(value, str) else ""
    return text if text.isprintable() else "".join(filter(str.isprintable, text))
