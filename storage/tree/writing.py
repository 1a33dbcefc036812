"""What all that writes under a root shares: its lock, owners, and refusals for a failing disk."""

import errno
import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from patchdiff_hub.protocol.refusals import Refusal, busy, unavailable
from patchdiff_hub.storage.tree.names import STATE_DIRECTORY
from patchdiff_hub.storage.tree.renames import sync
from patchdiff_hub.storage.tree.root import Tree

LOCK_SECONDS = 10.0  # A save of a thousand files on a slow disk takes a few.
LOCK_POLL_SECONDS = 0.02  # flock has no timeout of its own.

_IGNORE_ALL = b"*\n"


@contextmanager
def lock_root(tree: Tree, seconds: float = LOCK_SECONDS) -> Iterator[None]:
    """Keep out other threads and hubs. It locks the directory, so no `git clean` breaks it."""
    try:
        descriptor = os.open(tree.root, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise _cannot_lock(tree, error) from None
    try:
        deadline = time.monotonic() + seconds
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise busy(f"Another save holds the lock on {tree.root}.") from None
                time.sleep(LOCK_POLL_SECONDS)
            except OSError as error:
                raise _cannot_lock(tree, error) from None
        yield
    finally:
        os.close(descriptor)


def state_directory(tree: Tree) -> Path:
    """The root's `.patchdiff/`, made if need be. Git ignores all of it."""
    directory = tree.root / STATE_DIRECTORY
    if directory.is_symlink() or (directory.exists() and not directory.is_dir()):
        raise Refusal(
            "forbidden_path",
            f"{directory} is a symlink or a file, and the hub needs a directory there. Remove it.",
        )
    with refusing_failures(STATE_DIRECTORY):
        make_ignored_directory(directory)
        sync(tree.root)
    return directory


def make_directory(directory: Path, mode: int = 0o777) -> None:
    with suppress(FileExistsError):
        directory.mkdir(mode)
    adopt(directory)


def make_ignored_directory(directory: Path, mode: int = 0o777) -> None:
    make_directory(directory, mode)
    rules = directory / ".gitignore"
    if not os.path.lexists(rules) or rules.lstat().st_size == 0:
        rules.write_bytes(_IGNORE_ALL)
        adopt(rules)


def adopt(path: Path) -> None:
    """A hub that runs as root gives what it makes to the owner of the directory around it."""
    if os.geteuid() == 0:
        parent = path.parent.stat()
        with suppress(OSError):  # A container or a network disk may not know that owner.
            os.chown(path, parent.st_uid, parent.st_gid, follow_symlinks=False)


@contextmanager
def refusing_failures(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"Cannot write {path}: {error.strerror}."
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
            advice = "The drafts are kept. Make its directory writable, and save again."
            raise Refusal("forbidden_path", f"{cause} {advice}", path=path) from error
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        advice = f"The drafts are kept. {'Free some space on' if full else 'Check'} that disk"
        raise Refusal(
            "unavailable", f"{cause} {advice}, and save again.", path=path, outcome_unknown=False
        ) from error


def _cannot_lock(tree: Tree, error: OSError) -> Refusal:
    cause = f"The root {tree.root} cannot be locked: {error.strerror}."
    return unavailable(cause, outcome_unknown=False)
