"""How long a hub and a bridge take to start, beside a Python that does nothing."""

import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import orjson

from bench.harness import Bench, Rows
from patchdiff_hub.hub.swarm import scratch, sources
from patchdiff_hub.hub.swarm.connection import REVISION
from patchdiff_hub.hub.swarm.scratch import ScratchHub

BRIDGE = Path(sys.executable).with_name("patchdiff-mcp")
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": REVISION,
        "capabilities": {},
        "clientInfo": {"name": "bench", "version": "1"},
    },
}
ECHO = "print(input(), flush=True); import sys; sys.stdin.read()"

Start = tuple[float, float | None]  # Seconds, and MiB.


def startup(bench: Bench) -> Rows:
    """From launch until a hub is ready, and until a bridge has answered `initialize`."""
    source, times = sources.large_module(), range(bench.size(5, 1))
    with scratch.directory() as directory:
        root = scratch.repository(directory / "repository", {source.name: source.text})
        hub = ScratchHub(directory / "hub", root)
        starts = {"hub, new database": [_serve(hub)], "hub, warm": [_serve(hub) for _ in times]}
        with hub:
            starts["bridge"] = [_greet([BRIDGE], hub) for _ in times]
            starts["bare Python"] = [_greet([sys.executable, "-c", ECHO], hub) for _ in times]
    return [
        {"start of": name, "seconds": median(took for took, _ in runs), "peak MiB": runs[-1][1]}
        for name, runs in starts.items()
    ]


def _serve(hub: ScratchHub) -> Start:
    began = time.perf_counter()
    with hub, hub.client() as client:
        client.request("GET", "/ready").check()
        return time.perf_counter() - began, hub.peak_mib()


def _greet(command: Sequence[str | Path], hub: ScratchHub) -> Start:
    began = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, cwd=hub.root, env=hub.environment, **pipes) as process:
        process.stdin.write(orjson.dumps(HELLO) + b"\n")
        answer = orjson.loads(process.stdout.readline())
        assert "error" not in answer, answer
        return time.perf_counter() - began, scratch.peak_mib(process.pid)
