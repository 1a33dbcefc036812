"""`patchdiff save`."""

import os
import shlex
from pathlib import Path

import click

from patchdiff_hub.hub import git_commit, options, output
from patchdiff_hub.hub.output import line
from patchdiff_hub.protocol.refusals import Json, Refusal


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--check", is_flag=True, help="Only say whether a save would succeed.")
@click.option("--commit", is_flag=True, help="Also commit the saved files, and no others, in git.")
@click.option("-m", "--message", help="That commit's subject. By default, drawn from the intents.")
@click.option("--onto", metavar="GIT_BRANCH", help="Save although git has moved to this branch.")
@click.option("--eol", type=click.Choice(["lf", "crlf"]), help="Whatever each file had.")
@options.agent
@options.target
@options.as_json
def command(
    target: options.Target,
    paths: tuple[str, ...],
    check: bool,
    commit: bool,
    message: str | None,
    onto: str | None,
    eol: str | None,
    agent: str | None,
    as_json: bool,
) -> None:
    """Write the drafts to the working tree.

    It writes all of them, or those of each PATH, or else nothing. A change that was made on disk
    meanwhile is merged, and never overwritten.
    """
    if check and commit:
        raise click.UsageError("--check writes nothing, so there would be nothing to --commit.")
    if message and not commit:
        raise click.UsageError("--message is for --commit.")
    root = git_commit.require_repository(target.root) if commit else None
    try:
        reply = target.client(agent).call(
            "patchdiff_save",
            paths=target.paths(paths),
            sync_workspace=not check,
            onto=onto,
            eol=eol,
        )
    except Refusal as refusal:
        if refusal.code == "external_disk_drift" and not as_json:
            _explain_drift(target, refusal.details.get("conflicts", []))
        raise
    if not as_json:
        verb, key = ("A save would write", "would_save") if check else ("Saved", "saved")
        _report(verb, reply[key])
    try:
        if root and reply["saved"]:
            text = git_commit.message(reply, message)
            reply["commit"] = git_commit.commit(root, reply["saved"], text)
            if not as_json:
                click.echo(_committed(reply["commit"], text))
    finally:
        if as_json:
            output.echo_json(reply)


def _report(verb: str, paths: list[str]) -> None:
    if paths:
        output.echo_paths(verb, paths)
    else:
        click.echo("No drafts: there is nothing to save.")


def _committed(commit: str | None, text: str) -> str:
    if commit is None:
        return "Git has those files as they are, so no commit was made."
    return f"Committed {line(commit[:10], 'yellow')}  {line(text.splitlines()[0])}"


def _explain_drift(target: options.Target, conflicts: list[Json]) -> None:
    aim = {
        "--url": target.given_url,
        "--workspace": target.given_workspace,
        "--branch": target.branch,
    }
    flags = [f"{flag}={value}" for flag, value in aim.items() if value]
    for conflict in (each for each in conflicts if "disk_version" in each):
        click.echo(f"{line(conflict['path'], bold=True)} has changed on disk.", err=True)
        for side in ("draft", "disk"):
            text = "(no file)" if conflict[side] is None else conflict[side]
            click.echo(line(f"--- {side}", "cyan"), err=True)
            click.echo(output.plain(text.removesuffix("\n")), err=True)
        path = conflict["path"]
        if target.root and Path.cwd().is_relative_to(target.root):
            path = os.path.relpath(target.root / path)
        guard = f"--disk-version={conflict['disk_version']}"
        resolve = shlex.join(["patchdiff", "resolve", *flags, guard, "--prefer=draft", "--", path])
        output.note(f"To keep the draft's side (or use --prefer=disk):\n  {resolve}\n")
