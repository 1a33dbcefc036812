"""What the hub needs to know of a git repository, kept current by `stat`."""

import os
from typing import NamedTuple

from patchdiff_hub.storage.tree import git
from patchdiff_hub.storage.tree.stamps import Watched, read_regular

POINTER_BYTES = 8_192  # Of HEAD and its like, which hold one path or name.

# While a rebase or a bisection detaches HEAD, one of these names the branch that it returns to.
_BRANCH_FILES = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")


class Settings(NamedTuple):
    exclude_files: tuple[str, ...]  # The one that prevails comes first.
    ignore_case: bool


class Repository:
    """The repository whose work tree is `top`, or the user's settings alone if there is none."""

    def __init__(self, top: str, *, is_git: bool) -> None:
        self.top = top
        self._git_dir: str | None = None
        self._common_dir: str | None = None
        self._user_dir = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        configs = [
            os.environ.get("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig"),
            f"{self._user_dir}/git/config",
        ]
        if is_git:
            pointer = _line(f"{top}/.git").removeprefix("gitdir: ")
            self._git_dir = own = os.path.realpath(os.path.join(top, pointer or ".git"))
            self._common_dir = os.path.realpath(os.path.join(own, _line(f"{own}/commondir")))
            configs.append(f"{self._common_dir}/config")
        self.sources = (*configs, *self._files("index"))  # Of `settings` and `tracked`.
        self.settings = Watched(self._load_settings, *configs)
        self.tracked = Watched(self._load_tracked, *self._files("index"))
        self.branch = Watched(
            self._load_branch, *self._files("HEAD", "reftable/tables.list", *_BRANCH_FILES)
        )

    def owns(self, directory: str) -> bool:
        """Whether git keeps its data there. A `.git` file can point into the work tree."""
        return directory in (self._git_dir, self._common_dir)

    def _files(self, *names: str) -> list[str]:
        return [f"{self._git_dir}/{name}" for name in names] if self._git_dir else []

    def _git(self, command: git.Command, *arguments: str) -> str:
        return os.fsdecode(git.run(self.top, self._git_dir, command, *arguments))

    def _load_settings(self) -> Settings:
        found = self._git("config", "-z", "--get-regexp", r"^core\.(excludesfile|ignorecase)$")
        values = dict(entry.partition("\n")[::2] for entry in found.split("\0"))
        users = values.get("core.excludesfile", f"{self._user_dir}/git/ignore")
        own = [f"{self._common_dir}/info/exclude"] if self._common_dir else []
        return Settings(
            (*own, os.path.join(self.top, os.path.expanduser(users))),
            values.get("core.ignorecase", "no").lower() in ("", "true", "yes", "on", "1"),
        )

    def _load_tracked(self) -> frozenset[str]:
        """The files in the index, and the directories that hold them, each with a final slash."""
        if self._git_dir is None:
            return frozenset()
        tracked = set(self._git("ls-files", "-z").split("\0")[:-1])
        for path in list(tracked):
            while (path := path.rpartition("/")[0]) and f"{path}/" not in tracked:
                tracked.add(f"{path}/")
        return frozenset(tracked)

    def _load_branch(self) -> str | None:
        if self._git_dir is None:
            return None
        head = _line(f"{self._git_dir}/HEAD").removeprefix("ref: ")
        if head == "refs/heads/.invalid":  # The refs are in a reftable, which only git can read.
            head = self._git("symbolic-ref", "-q", "HEAD").strip()
        if not head.startswith("refs/"):
            *rebases, bisection = map(_line, self._files(*_BRANCH_FILES))
            head = next((ref for ref in rebases if ref.startswith("refs/")), bisection or "HEAD")
        return os.fsencode(head.removeprefix("refs/heads/")).decode(errors="replace")


def _line(path: str) -> str:
    try:
        return os.fsdecode(read_regular(path, POINTER_BYTES, follow=True)).rstrip("\r\n")
    except OSError:
        return ""
