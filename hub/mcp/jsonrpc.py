"""The little of JSON-RPC 2.0 that the short path writes itself."""

import re
from typing import Any

import orjson

from patchdiff_hub.protocol.refusals import Json

PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS = -32700, -32600, -32602

# Clients put the id before `params` or after it, with only short strings further out.
_ID = rb'"id"\s*:\s*(-?[1-9]\d{0,17}|0|"[ !#-\[\]-~]{0,200}")\s*'
_FIRST_ID = re.compile(rb'\s*\{(?:\s*"\w+"\s*:\s*"[^"\\]*"\s*,)*\s*' + _ID + rb"[,}]")
_LAST_ID = re.compile(_ID + rb'(?:,\s*"\w+"\s*:\s*"[^"\\]*"\s*)*\}\s*\Z')
ID_SEARCH_BYTES = 512


def result(id: Any, value: Json) -> Json:
    return {"jsonrpc": "2.0", "id": id, "result": value}


def error(id: Any, code: int, message: str) -> Json:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}


def salvage_id(body: bytes) -> Any:
    """The id of a request that cannot be parsed. Without it, a client may wait for ever."""
    found = _FIRST_ID.match(body[:ID_SEARCH_BYTES]) or _LAST_ID.search(body[-ID_SEARCH_BYTES:])
    return orjson.loads(found[1]) if found else None
