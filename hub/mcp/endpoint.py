"""`/mcp`. Opening a session and calling a tool take a short path, and the SDK answers the rest."""

import dataclasses
import importlib
import logging
import re
from importlib.metadata import version
from types import ModuleType
from typing import Any

import orjson
import trio
from starlette.requests import Request
from starlette.responses import Response

from patchdiff_hub.hub import wire
from patchdiff_hub.hub.access import Gate
from patchdiff_hub.hub.calls import Call, Reply, Tool
from patchdiff_hub.hub.catalogue import PROFILES, instructions, tools_of
from patchdiff_hub.hub.mcp import sessions
from patchdiff_hub.hub.web import Route, json_response, read_body
from patchdiff_hub.protocol import limits
from patchdiff_hub.protocol.arguments import nearest
from patchdiff_hub.protocol.refusals import Json, Refusal, unavailable

SERVER_INFO = {"name": "patchdiff-hub", "version": version("patchdiff-hub")}
HANDSHAKE_REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
ENVELOPE_REVISION = "2026-07-28"  # Has no handshake: each request describes its client.
STRUCTURED_SINCE = "2025-06-18"
META = "io.modelcontextprotocol/"
RESPONSE_MODES = ("compact", "detailed")

PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS = -32700, -32600, -32602

# Clients put the id among the first members of a request, or last.
_ID = rb'"id"\s*:\s*(-?[1-9]\d{0,17}|0|"[ !#-\[\]-~]{0,200}")\s*'
_FIRST_ID = re.compile(rb'\s*\{(?:\s*"\w+"\s*:\s*"[^"\\]*"\s*,)*\s*' + _ID + rb"[,}]")
_LAST_ID = re.compile(_ID + rb'(?:,\s*"\w+"\s*:\s*"[^"\\]*"\s*)*\}\s*\Z')
ID_SEARCH_BYTES = 512

log = logging.getLogger(__name__)


class Endpoint:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._sdk: ModuleType | None = None
        self._importing = trio.CapacityLimiter(1)
        self.routes = [
            Route(path, (method,), "read", handler)
            for path in ("/mcp", "/mcp/")
            for method, handler in (("POST", self._post), ("DELETE", self._delete))
        ]
        tools_of("full")  # A tool that cannot be imported must fail the start, not a call.

    async def _delete(self, request: Request, call: Call) -> Response:
        if call.caller.session is None:
            raise Refusal("bad_request", "Name the session to end in the Mcp-Session-Id header.")
        return Response(status_code=200)

    async def _post(self, request: Request, call: Call) -> Response:
        profile = call.hub.settings.profile
        if request.scope["query_string"]:
            profile, call = _choices(request, profile, call)
        body = await read_body(request)
        try:
            message = wire.decode(body, limits.REQUEST_BYTES)
        except Refusal as refusal:
            return json_response(_error(_salvage_id(body), PARSE_ERROR, refusal.message), 400)

        revision = request.headers.get("mcp-protocol-version")
        handshake = revision is None or revision in HANDSHAKE_REVISIONS
        match message:
            case {
                "jsonrpc": "2.0",
                "id": int() | str() as id,
                "method": "tools/call",
                "params": {"name": str()} as params,
            }:
                if handshake:
                    revision = revision or sessions.revision_of(call.caller.session) or ""
                    return json_response(await self._call(id, params, call, profile, revision))
                if _is_sound_envelope(request, params):
                    call = _described(call, params["_meta"].get(META + "clientInfo"))
                    answer = await self._call(id, params, call, profile, ENVELOPE_REVISION)
                    return json_response(answer)
            case {
                "jsonrpc": "2.0",
                "id": int() | str() as id,
                "method": "initialize",
                "params": {"protocolVersion": str()} as params,
            } if handshake:
                return _initialize(id, params, profile)
            case {"jsonrpc": "2.0", "method": str()} if handshake and "id" not in message:
                return Response(status_code=202)
        if self._sdk is None:
            self._sdk = await trio.to_thread.run_sync(
                importlib.import_module, f"{__package__}.sdk", limiter=self._importing
            )
        response: Response = await self._sdk.answer(request.scope, body, profile)
        return response

    async def _call(
        self, id: int | str, params: Json, call: Call, profile: str, revision: str
    ) -> Json:
        tools = tools_of(profile)
        tool = tools.get(params["name"])
        if tool is None:
            return _error(id, INVALID_PARAMS, _unknown_tool(params["name"], profile))
        arguments = params.get("arguments")
        reply = await self._run(tool, call, {} if arguments is None else arguments)
        text = wire.encode(reply.body).decode()
        result: Json = {"content": [{"type": "text", "text": text}], "isError": reply.is_error}
        if reply.structured and revision >= STRUCTURED_SINCE:
            result["structuredContent"] = reply.body
        if revision == ENVELOPE_REVISION:
            result |= {"resultType": "complete", "_meta": {META + "serverInfo": SERVER_INFO}}
        return {"jsonrpc": "2.0", "id": id, "result": result}

    async def _run(self, tool: Tool, call: Call, arguments: Any) -> Reply:
        try:
            if tool.scope == "read":  # It may be a long poll, and cutting it short loses nothing.
                with self._gate.tether(call.caller.grant):
                    answer = await tool.invoke(call, arguments)
            else:
                answer = await tool.invoke(call, arguments)
        except Refusal as refusal:
            return Reply(refusal.to_json(), is_error=True)
        except Exception:
            log.exception("A tool failed", extra={"tool": tool.name})
            failure = unavailable("The hub failed during this call.", outcome_unknown=True)
            return Reply(failure.to_json(), is_error=True)
        return answer if isinstance(answer, Reply) else Reply(answer)


def _initialize(id: int | str, params: Json, profile: str) -> Response:
    asked = params["protocolVersion"]
    revision = asked if asked in HANDSHAKE_REVISIONS else HANDSHAKE_REVISIONS[-1]
    result = {
        "protocolVersion": revision,
        "capabilities": {"tools": {"listChanged": False}},
        "serverInfo": SERVER_INFO,
        "instructions": instructions(profile),
    }
    session = {"Mcp-Session-Id": sessions.new_id(revision, params.get("clientInfo"))}
    return json_response({"jsonrpc": "2.0", "id": id, "result": result}, headers=session)


def _choices(request: Request, profile: str, call: Call) -> tuple[str, Call]:
    profile = request.query_params.get("profile", profile)
    mode = request.query_params.get("response_mode", call.hub.settings.response_mode)
    if profile not in PROFILES:
        raise Refusal("bad_request", f"`profile` must be one of: {', '.join(PROFILES)}.")
    if mode not in RESPONSE_MODES:
        raise Refusal("bad_request", f"`response_mode` must be {' or '.join(RESPONSE_MODES)}.")
    if call.detailed != (mode == "detailed"):
        call = dataclasses.replace(call, detailed=mode == "detailed")
    return profile, call


def _is_sound_envelope(request: Request, params: Json) -> bool:
    """Whether the headers and `_meta` are complete and agree. If not, the SDK says what is wrong."""
    meta, headers = params.get("_meta"), request.headers
    return (
        isinstance(meta, dict)
        and meta.get(META + "protocolVersion") == ENVELOPE_REVISION
        and isinstance(meta.get(META + "clientCapabilities"), dict)
        and headers.getlist("mcp-protocol-version") == [ENVELOPE_REVISION]
        and headers.getlist("mcp-method") == ["tools/call"]
        and headers.getlist("mcp-name") == [params["name"]]
    )


def _described(call: Call, client_info: Any) -> Call:
    client, client_version = sessions.describe(client_info)
    caller = call.caller
    name = caller.name if caller.named or caller.session else client or caller.name
    caller = dataclasses.replace(caller, name=name, client=client, client_version=client_version)
    return dataclasses.replace(call, caller=caller)


def _unknown_tool(name: str, profile: str) -> str:
    problem = f"Unknown tool: {name[:80]!r}."
    if other := next((each for each in PROFILES if name in tools_of(each)), None):
        return f"{problem} It is not in the profile {profile}; connect to /mcp?profile={other}."
    return " ".join(
        [problem, *(f"Did you mean {each}?" for each in nearest(name, tools_of(profile)))]
    )


def _salvage_id(body: bytes) -> Any:
    """The id of a request that cannot be parsed. A client waits for ever on an error without it."""
    found = _FIRST_ID.match(body[:ID_SEARCH_BYTES]) or _LAST_ID.search(body[-ID_SEARCH_BYTES:])
    return orjson.loads(found[1]) if found else None


def _error(id: Any, code: int, message: str) -> Json:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}
