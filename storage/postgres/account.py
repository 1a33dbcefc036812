"""Who runs PostgreSQL's programs. They refuse to run as root."""

import os
import pwd
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from patchdiff_hub.protocol.refusals import SetupError


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int

    @property
    def borrowed(self) -> bool:
        return self.uid != os.geteuid()

    def own(self, path: Path) -> None:
        if self.borrowed:
            os.chown(path, self.uid, self.gid, follow_symlinks=False)

    def process_options(self) -> dict[str, Any]:
        """Options for `subprocess`: this account, none of the hub's secrets, and no terminal.

        A session of its own keeps Ctrl-C from reaching PostgreSQL before the hub has drained.
        """
        kept = {
            name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ
        }
        options = {"cwd": "/", "env": kept | {"LC_ALL": "C"}, "start_new_session": True}
        if self.borrowed:
            return options | {"user": self.uid, "group": self.gid, "extra_groups": []}
        return options


def server_account() -> Account:
    if os.geteuid() != 0:
        return Account(os.geteuid(), os.getegid())
    for name in ("postgres", "nobody"):
        with suppress(KeyError):
            entry = pwd.getpwnam(name)
            return Account(entry.pw_uid, entry.pw_gid)
    raise SetupError(
        "PostgreSQL does not run as root, and there is no user `postgres` or `nobody` to run it. "
        "Add one with `useradd --system postgres`, or start the hub as another user."
    )
