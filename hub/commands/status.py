"""`patchdiff status`."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

import click

from patchdiff_hub.hub import options, output
from patchdiff_hub.hub.output import count, line
from patchdiff_hub.protocol.refusals import Json

STATE_COLOURS = {"added": "green", "created": "green", "deleted": "red"}
PATHS_PER_AGENT = 5


@click.command()
@options.target
@options.as_json
def command(target: options.Target, as_json: bool) -> None:
    """Show the unsaved drafts, and who is working where."""
    reply = target.client().call("patchdiff_status")
    if as_json:
        output.echo_json(reply)
        return
    workspace = line(target.workspace or reply.get("workspace", ""), bold=True)
    branch = f", branch {line(target.branch, bold=True)}" if target.branch else ""
    click.echo(f"Workspace {workspace}{branch}: cycle {reply['cycle']}, seq {reply['seq']}")
    drafts = reply["drafts"]
    if not drafts:
        click.echo("No drafts: there is nothing to save.")
    _section(count(len(drafts), "draft"), list(map(_draft, drafts)))
    _section("Who is where", list(_agents(drafts)))
    _section("Claims", list(map(_claim, reply.get("claims", ()))))
    _section("Other branches", list(_branches(reply.get("branches", ()), target.branch or "")))
    if reply.get("truncated"):
        output.note("\nThere are more drafts than these.")
    if any(draft.get("drifted") for draft in drafts):
        output.note(
            "\nA drifted file changed on disk in a way that conflicts with its draft.\n"
            "`patchdiff save --check` shows how to settle it."
        )
    elif drafts:
        output.note("\nReview them with `patchdiff diff`, and write them with `patchdiff save`.")


def _section(title: str, rows: list[str]) -> None:
    if rows:
        click.echo("\n  ".join([f"\n{title}:", *rows]))


def _draft(draft: Json) -> str:
    state = line(draft["state"].ljust(9), STATE_COLOURS.get(draft["state"], "yellow"))
    drift = "  " + line("drifted", "red", bold=True) if draft.get("drifted") else ""
    return f"{state} {line(draft['path'])}{drift}"


def _agents(drafts: list[Json]) -> Iterator[str]:
    paths = defaultdict(list)
    for draft in drafts:
        for agent in draft["agents"]:
            paths[agent].append(draft["path"])
    width = max(map(len, paths), default=0)
    for agent, own in sorted(paths.items()):
        yield f"{line(agent.ljust(width), 'cyan')}  {line(output.some(own, PATHS_PER_AGENT))}"


def _claim(claim: Json) -> str:
    place = ": ".join(filter(None, (claim["path"], claim.get("symbol"))))
    until = datetime.fromisoformat(claim["expires_at"]).astimezone()
    return f"{line(claim['holder'], 'cyan')}  {line(place)}, until {until:%H:%M:%S}"


def _branches(branches: list[Json], current: str) -> Iterator[str]:
    for branch in branches:
        if branch["branch"] != current:
            yield f"{line(branch['branch'] or '(default)')}  {count(branch['drafts'], 'draft')}"
