"""What a merge gives: a text, or the regions that stand in its way."""

from dataclasses import dataclass
from typing import Literal

QUOTE_CHARS = 60

Side = Literal["present", "incoming"]


@dataclass(frozen=True, slots=True)
class Merged:
    text: str
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Region:
    """The lines of each text that one conflict involves, counted from 0.

    An empty range is the place between two lines where that text has nothing.
    """

    base: range
    present: range
    incoming: range
    rule: str
    message: str


@dataclass(frozen=True, slots=True)
class Conflicts:
    regions: tuple[Region, ...]


class Clash(Exception):
    """A rule forbids combining some changes. It never leaves this package."""

    def __init__(self, rule: str, message: str) -> None:
        self.rule = rule
        self.message = message


def quote(line: str) -> str:
    line = line.strip()
    return f"`{line}`" if len(line) <= QUOTE_CHARS else f"`{line[:QUOTE_CHARS]}…`"


def common_line(line: str) -> Clash:
    return Clash(
        "common_line",
        f"Both sides added {quote(line)} in changes that touch but differ, so it would be there "
        "twice.",
    )
