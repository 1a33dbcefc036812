"""Knowing from one `stat` that a file has not changed. Take the stamp before reading the file."""

import os
import stat
import time
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")

SECOND_NS = 1_000_000_000
TICK_NS = 50_000_000  # Well above the step of the kernel clock that dates files.
COARSE_TICK_NS = 2 * SECOND_NS  # Where a disk keeps whole seconds; FAT keeps every second one.


def stamp_of(status: os.stat_result) -> Hashable:
    """Equal stamps mean equal content.

    No program can set ctime back, but two writes in one tick share it. So a file that changed in
    the present tick gets a stamp that equals no other.
    """
    changed = status.st_ctime_ns
    if abs(time.time_ns() - changed) < (TICK_NS if changed % SECOND_NS else COARSE_TICK_NS):
        return object()
    return (changed, status.st_mtime_ns, status.st_ino, status.st_size)


def stamp(path: str) -> Hashable:
    """None for an absent file. Most are, and asking first is cheaper than the exception."""
    try:
        return stamp_of(os.stat(path)) if os.access(path, os.F_OK) else None
    except OSError:
        return None


def read_regular(path: str, limit: int, *, follow: bool = False) -> bytes:
    """At most `limit` bytes, and none from a FIFO or a device, which could block for ever."""
    flags = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY | (0 if follow else os.O_NOFOLLOW)
    descriptor = os.open(path, flags)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            return b""
        with open(descriptor, "rb", closefd=False) as file:
            return file.read(min(limit, status.st_size))
    finally:
        os.close(descriptor)


class Evidence:
    """The present state of the files and directories from which something was just concluded."""

    def __init__(self, paths: Iterable[str]) -> None:
        stamps = [(path, stamp(path)) for path in paths]
        self._absent = [path for path, state in stamps if state is None]
        self._present = [(path, state) for path, state in stamps if state is not None]

    def holds(self) -> bool:
        try:
            for path, state in self._present:
                if state != stamp_of(os.stat(path)):
                    return False
        except OSError:
            return False
        return not any(os.access(path, os.F_OK) for path in self._absent)


class Watched(Generic[T]):
    """A value that is loaded again whenever one of the files behind it has changed."""

    def __init__(self, load: Callable[[], T], *paths: str) -> None:
        self._load = load
        self._paths = paths
        self._loaded: tuple[list[Hashable], T] | None = None

    def get(self) -> T:
        stamps = [stamp(path) for path in self._paths]
        loaded = self._loaded
        if loaded is None or loaded[0] != stamps:
            loaded = self._loaded = (stamps, self._load())
        return loaded[1]
