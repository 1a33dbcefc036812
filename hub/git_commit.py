"""`patchdiff save --commit`. The command makes the commit, as the user and with their hooks."""

import os
import subprocess
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile

from patchdiff_hub.hub import output
from patchdiff_hub.protocol.refusals import Json, SetupError
from patchdiff_hub.storage.roots import enclosing_repository

LINE_CHARS = 72


def require_repository(root: Path | None) -> Path:
    """Refuse before the save where a commit could not follow it."""
    if root is None:
        raise SetupError("--commit needs the workspace's files, so run it on the hub's machine.")
    if not enclosing_repository(root):
        raise SetupError(f"{root} is not in a git repository. Save without --commit.")
    try:
        _git(root, "var", "GIT_COMMITTER_IDENT")
    except SetupError as error:
        raise SetupError(f"Nothing was saved, since git cannot commit here:\n{error}") from None
    return root


def message(saved: Json, subject: str | None) -> str:
    """The first intent as the subject, and each one with its agents in the body."""
    agents: dict[str, dict[str, None]] = {}
    for each in saved.get("intents", ()):
        if intent := _one_line(each.get("intent") or ""):
            agents.setdefault(intent, {})[_one_line(each["agent"])] = None
    if not subject:
        first = next(iter(agents), _one_line(f"Update {output.some(saved['saved'], 2)}"))
        more = ", and more" if len(agents) > 1 else ""
        room = LINE_CHARS - len(more)
        subject = (first if len(first) <= room else first[: room - 3].rstrip() + "...") + more
    body = [
        textwrap.fill(f"- {intent} ({', '.join(names)})", LINE_CHARS, subsequent_indent="  ")
        for intent, names in agents.items()
    ]
    if "more_intents" in saved:
        body.append(f"- And {saved['more_intents']} more, which `patchdiff log` shows")
    return "\n".join([subject, "", *body]).strip() + "\n"


def commit(root: Path, paths: Sequence[str], text: str) -> str | None:
    """Commit these files and leave all else, staged or not, as it is. Returns the commit's hash."""
    with NamedTemporaryFile("w", encoding="utf-8", prefix="patchdiff-", delete=False) as file:
        file.write(text)
    try:
        _git(root, "update-index", "--add", "--remove", "--replace", "-z", "--stdin", paths=paths)
        staged = _git(root, "diff", "--cached", "--name-only", "--no-renames", "--relative", "-z")
        # A file that git never had and that is now deleted would fail the commit by its name.
        changed = set(staged.split("\0")).intersection(paths)
        if changed:
            only = ("--only", "--pathspec-from-file=-", "--pathspec-file-nul")
            # Not --literal-pathspecs, which the user's hooks would inherit.
            exact = [f":(literal){path}" for path in changed]
            _git(root, "commit", "--cleanup=whitespace", "--file", file.name, *only, paths=exact)
    except SetupError as error:
        raise SetupError(
            f"The files are saved, but git did not commit them:\n{error}\n"
            f"The commit's message is in {file.name}."
        ) from None
    os.unlink(file.name)
    return _git(root, "rev-parse", "HEAD").strip() if changed else None


def _one_line(text: str) -> str:
    return output.plain(" ".join(text.split()))


def _git(root: Path, *arguments: str, paths: Iterable[str] = ()) -> str:
    done = subprocess.run(
        ["git", *arguments],
        cwd=root,
        input=b"".join(os.fsencode(path) + b"\0" for path in paths),
        capture_output=True,
    )
    if done.returncode:
        raise SetupError(os.fsdecode(done.stderr + done.stdout).strip())
    return os.fsdecode(done.stdout)
