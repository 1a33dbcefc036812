"""The life of a hub's process, from a ready database to the signal that ends it."""

import json
import logging
import os
import shutil
import signal
import socket
import tempfile
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click
import trio

from patchdiff_hub.hub import deadline, logs, output, server
from patchdiff_hub.hub.home import Address, Home
from patchdiff_hub.hub.service import Hub, Settings, open_hub
from patchdiff_hub.protocol.refusals import Json, Refusal, SetupError
from patchdiff_hub.storage import workspaces
from patchdiff_hub.storage.roots import check_root

SOCKET_PATH_BYTES = 103  # Linux allows 107, and macOS 103.
CONTROL_REQUEST_BYTES = 64 * 1024  # One path, with every byte escaped.
CONTROL_REQUEST_SECONDS = 5
MOVES_NAMED = 3  # `patchdiff doctor` names them all.
LISTENING = ("host", "port", "allow_public", "tls_cert", "tls_key")
WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}

log = logging.getLogger(__name__)


def run(home: Home, roots: Sequence[Path], restart: dict[str, str], **given: Any) -> None:
    """Serve until SIGTERM or SIGINT. `given` holds the options of `patchdiff serve`."""
    logs.configure(given.pop("log_format"))
    listening = {name: given.pop(name) for name in LISTENING}
    try:
        trio.run(_serve, home, Settings(home.path, **given), roots, listening, restart)
    except* (SetupError, Refusal) as group:
        cause: BaseException = group
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        raise cause from None


async def _serve(
    home: Home,
    settings: Settings,
    roots: Sequence[Path],
    listening: dict[str, Any],
    restart: dict[str, str],
) -> None:
    with (
        trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals,
        _control_socket(home) as control,
    ):
        async with (
            _stop_on(signals) as stop,
            open_hub(settings, roots) as hub,
            trio.open_nursery() as nursery,
        ):
            url = await nursery.start(partial(server.serve, hub, stop=stop, **listening))
            address = Address(
                url=_reachable(url),
                token=settings.token,
                pid=os.getpid(),
                database_url=settings.database_url,
                started=time.time(),
                control=control.getsockname(),
                certificate=listening["tls_cert"] and str(listening["tls_cert"]),
                settings=restart | {"PATCHDIFF_PORT": str(urlsplit(url).port)},
            )
            listener = trio.SocketListener(trio.socket.from_stdlib_socket(control))
            async with trio.open_nursery() as local:
                local.start_soon(trio.serve_listeners, partial(_answer, hub), [listener])
                with home.announce(address):
                    _greet(hub, home, url)
                    await _warn_of_moves(hub)
                    await stop.wait()
                local.cancel_scope.cancel()


@asynccontextmanager
async def _stop_on(signals: AsyncIterator[int]) -> AsyncIterator[trio.Event]:
    """The time to exit counts from the signal, also while the hub is still opening."""
    stop = trio.Event()

    async def listen() -> None:
        await anext(signals)
        deadline.start()
        log.info("Stopping.")
        stop.set()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(listen)
        yield stop


async def _warn_of_moves(hub: Hub) -> None:
    """A repository that was moved gets a new workspace, and its drafts would seem lost."""
    with suppress(Refusal):
        for each in (await hub.database.run(workspaces.stranded))[:MOVES_NAMED]:
            log.warning("%s %s", each.problem, each.advice)


def _reachable(url: str) -> str:
    """The URL for a client on this machine, which cannot connect to "every address"."""
    parts = urlsplit(url)
    loopback = WILDCARDS.get(parts.hostname or "")
    return f"{parts.scheme}://{loopback}:{parts.port}" if loopback else url


def _greet(hub: Hub, home: Home, url: str) -> None:
    click.echo(f"PatchDIFF Hub is ready at {output.line(url, 'green', bold=True)}\n")
    rows = [("Workspace", f"{name} ({row.root})") for name, row in hub.served.items()]
    rows += [
        ("Connect", "patchdiff setup claude --write   (or codex, cursor, vscode, gemini)"),
        ("MCP", f"patchdiff-mcp on stdio, or {_reachable(url)}/mcp with the bearer token"),
        ("Token", f"in {home.address_file}"),
    ]
    for label, text in rows:
        click.echo(f"  {output.line(label.ljust(10), dim=True)} {output.line(text)}")
    click.echo()


@contextmanager
def _control_socket(home: Home) -> Iterator[socket.socket]:
    """Listen where only the owner can connect: in the home, unless its path is too long."""
    with ExitStack() as stack:
        path = home.path / "control.sock"
        if len(os.fsencode(path)) > SOCKET_PATH_BYTES:
            prefix = f"patchdiff-{sha256(os.fsencode(home.path)).hexdigest()[:16]}-"
            for left_by_a_killed_hub in Path("/tmp").glob(f"{prefix}*"):
                shutil.rmtree(left_by_a_killed_hub, ignore_errors=True)
            short = stack.enter_context(tempfile.TemporaryDirectory(prefix=prefix, dir="/tmp"))
            path = Path(short, path.name)
        path.unlink(missing_ok=True)
        control = stack.enter_context(socket.socket(socket.AF_UNIX))
        control.bind(str(path))
        stack.callback(path.unlink, missing_ok=True)
        path.chmod(0o600)  # Nobody can connect before `listen`.
        control.listen()
        yield control


async def _answer(hub: Hub, stream: trio.SocketStream) -> None:
    """The other end of `hub.control`. No request may end the hub."""
    try:
        answer = await _obey(hub, await _read_request(stream))
    except (SetupError, Refusal) as error:
        answer = {"error": str(error)}
    except Exception as error:
        log.exception("A request on the control socket failed.")
        answer = {"error": f"The hub could not do that ({error!r}). Its log has the details."}
    with suppress(trio.BrokenResourceError):
        await stream.send_all(json.dumps(answer).encode() + b"\n")


async def _read_request(stream: trio.SocketStream) -> Json:
    line = b""
    with trio.move_on_after(CONTROL_REQUEST_SECONDS), suppress(trio.BrokenResourceError):
        async for chunk in stream:
            line += chunk
            if line.endswith(b"\n") or len(line) > CONTROL_REQUEST_BYTES:
                break
    try:
        return dict(json.loads(line))
    except (ValueError, TypeError):
        raise SetupError("A control request is one JSON object on one line.") from None


async def _obey(hub: Hub, request: Json) -> Json:
    if "stop" in request:
        signal.raise_signal(signal.SIGTERM)
    if "add_root" in request:
        root = await trio.to_thread.run_sync(check_root, Path(request["add_root"]))
        known = set(hub.served)
        if (name := await hub.add_root(root)) not in known:
            await _warn_of_moves(hub)
        return {"workspace": name}
    return {"roots": {name: row.root for name, row in hub.served.items() if row.root}}
