"""Short ways to say what an agent does, for tests of the editing tools."""

import pytest

from patchdiff_hub.protocol.refusals import Refusal


class Agent:
    def __init__(self, client):
        self.client = client

    def __call__(self, tool, **arguments):
        return self.client.call(f"patchdiff_{tool}", **arguments)

    def read(self, path, **part):
        return self("read", files=[{"path": path, **part}])["files"][0]

    def text(self, path):
        return self.read(path)["text"]

    def version(self, path, **part):
        return self.read(path, **part)["version"]

    def edit(self, *edits, **arguments):
        return self("edit", edits=list(edits), **arguments)

    def drafts(self):
        return {draft["path"]: draft for draft in self("status")["drafts"]}


def agents(repo, names="ann bob", **options):
    return [Agent(repo.client(name, **options)) for name in names.split()]


def op(name, path, **fields):
    return {"op": name, "path": path, **fields}


def replace(path, old, new, **fields):
    return op("replace", path, old=old, new=new, **fields)


def lines(path, start, end, new, base):
    return op("replace_lines", path, start_line=start, end_line=end, new=new, base=base)


def refusal(code, action, *args, **arguments):
    """The refusal that the action must meet, as the agent sees it."""
    with pytest.raises(Refusal) as caught:
        action(*args, **arguments)
    assert caught.value.code == code, caught.value.message
    return caught.value.to_json()
