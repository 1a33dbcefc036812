"""Which lines differ between two texts."""

from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel


class Hunk(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`. Indexes count from 0."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def diff_lines(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    """The changes in file order, with at least one equal line between any two."""
    hunks = []
    old_at = new_at = 0
    for block in Indel.opcodes(old, new).as_matching_blocks():
        if (block.a, block.b) != (old_at, new_at):
            hunks.append(Hunk(old_at, block.a, new_at, block.b))
        old_at, new_at = block.a + block.size, block.b + block.size
    return hunks
