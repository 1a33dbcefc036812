"""A real `patchdiff-mcp` process, driven as a host drives it."""

import itertools
import json
import subprocess

from support.hubs import BRIDGE, environment


class Bridge:
    def __init__(self, home, cwd, *args, **variables):
        self.process = subprocess.Popen(
            [BRIDGE, *args],
            cwd=cwd,
            env=environment(**{"PATCHDIFF_HOME": home, "PATCHDIFF_PORT": 0} | variables),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._ids = itertools.count(1)

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, method, **params):
        """Send a request, and return its id without waiting."""
        id = next(self._ids)
        message = {"jsonrpc": "2.0", "id": id, "method": method, "params": params}
        self.write(json.dumps(message).encode())
        return id

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, method, **params):
        id = self.send(method, **params)
        answer = self.receive()
        assert answer["id"] == id
        assert "result" in answer, answer
        return answer["result"]

    def initialize(self, revision="2025-11-25"):
        client = {"name": "host", "version": "1"}
        result = self.ask(
            "initialize", protocolVersion=revision, capabilities={}, clientInfo=client
        )
        self.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}')
        return result

    def call(self, tool, **arguments):
        """A tool's reply or its refusal."""
        return reply_of(self.ask("tools/call", name=tool, arguments=arguments))

    def finish(self):
        """End the input, and return the answers that were still to come."""
        out, _ = self.process.communicate(timeout=30)
        assert self.process.returncode == 0
        return [json.loads(line) for line in out.splitlines()]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.__exit__(None, None, None)


def reply_of(result):
    return json.loads(result["content"][0]["text"])


def replace(path, old, new):
    return [{"op": "replace", "path": path, "old": old, "new": new}]
