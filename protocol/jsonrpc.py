"""The little of JSON-RPC that the hub and its bridge both need."""

import json
import re
from typing import Any

from patchdiff_hub.protocol.refusals import Json

PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS, INTERNAL_ERROR = -32700, -32600, -32602, -32603

# Clients put the id among the first members of a request, or last.
_ID = rb'"id"\s*:\s*(-?[1-9]\d{0,17}|0|"[ !#-\[\]-~]{0,200}")\s*'
_FIRST_ID = re.compile(rb'\s*\{(?:\s*"\w+"\s*:\s*"[^"\\]*"\s*,)*\s*' + _ID + rb"[,}]")
_LAST_ID = re.compile(_ID + rb'(?:,\s*"\w+"\s*:\s*"[^"\\]*"\s*)*\}\s*\Z')
ID_SEARCH_BYTES = 512


def salvage_id(body: bytes) -> Any:
    """The id of a request that cannot be parsed. A client waits for ever on an error without it."""
    found = _FIRST_ID.match(body[:ID_SEARCH_BYTES]) or _LAST_ID.search(body[-ID_SEARCH_BYTES:])
    return json.loads(found[1]) if found else None


def error(id: Any, code: int, message: str) -> Json:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}
