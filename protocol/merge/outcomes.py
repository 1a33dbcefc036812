"""What a merge gives: a text, or the regions that stand in its way."""

from dataclasses import dataclass
from typing import Literal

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
