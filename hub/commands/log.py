"""`patchdiff log`."""

from datetime import datetime
from typing import Any

import click

from patchdiff_hub.hub import options, output
from patchdiff_hub.hub.output import line
from patchdiff_hub.protocol.refusals import Json

PATHS_SHOWN = 8
LINKS = {"parent": "retries #", "reverts": "reverts #", "decision": "decision "}


@click.command()
@click.argument("path", required=False)
@click.option("--line", type=click.IntRange(1), metavar="N", help="Only what shaped that line.")
@click.option("--by", metavar="AGENT", help="Only one agent's commits.")
@click.option("--since", type=click.IntRange(0), metavar="SEQ", help="Only what came after that.")
@click.option("--refused", is_flag=True, default=None, help="Also the attempts that were refused.")
@click.option(
    "-n", "--limit", type=click.IntRange(1), metavar="N", default=20, help="20 by default."
)
@options.target
@options.as_json
def command(target: options.Target, path: str | None, as_json: bool, **filters: Any) -> None:
    """Show who changed what and why, newest first.

    `patchdiff diff --seq N` shows the change that one commit made.
    """
    if filters["line"] and not path:
        raise click.UsageError("--line needs a PATH.")
    reply = target.client().call("patchdiff_history", path=path and target.path(path), **filters)
    if as_json:
        output.echo_json(reply)
        return
    for entry in reply["entries"]:
        click.echo(describe(entry))
    if not reply["entries"]:
        output.note("No commits.")
    if reply.get("truncated"):
        output.note("There are older entries. Raise --limit, or narrow it with a PATH or --by.")


def describe(entry: Json) -> str:
    """One entry of `patchdiff_history`, on two lines."""
    when = f"{datetime.fromisoformat(entry['at']).astimezone():%Y-%m-%d %H:%M:%S}"
    head = [line(f"#{entry['seq']}", "yellow"), line(when, dim=True), line(entry["agent"], "cyan")]
    if entry["outcome"] == "refused":
        head.append(line(f"refused: {entry.get('code')}", "red"))
    if entry.get("intent"):
        head.append(line(entry["intent"]))
    head += [
        line(f"({text}{entry[key]})", dim=True) for key, text in LINKS.items() if entry.get(key)
    ]
    paths = output.some(entry.get("paths") or [], PATHS_SHOWN)
    return "  ".join(head) + (f"\n    {line(paths)}" if paths else "")
