"""Two insertions at one place: whether both can stay, and in which order."""

from typing import NamedTuple

from patchdiff_hub.protocol.merge.changes import SLIDE_LINES, Change
from patchdiff_hub.protocol.merge.lines import first_filled, level
from patchdiff_hub.protocol.merge.outcomes import common_line
from patchdiff_hub.protocol.merge.units import Units, whole_units


class Piece(NamedTuple):
    """The lines that take the place of `base[start:end]` in the merged text."""

    start: int
    end: int
    lines: list[str]


def units_at(insertion: Change, start: int) -> Units | None:
    """The insertion's units, were it made above that line of the base."""
    step = start - insertion.start
    return whole_units(insertion.side, insertion.new_start + step, insertion.new_end + step)


def join(present: Change, incoming: Change) -> Piece | None:
    """Both insertions as one, if there is a place where each is whole units."""
    common = range(max(present.top, incoming.top), min(present.bottom, incoming.bottom) + 1)
    if not common:
        return None
    likely = [start for start in (present.start, incoming.start) if start in common]
    for start in dict.fromkeys([*likely, *reversed(common[-SLIDE_LINES:])]):
        if found := _distinct_units(present, incoming, start):
            blocks = [(_lines_at(present, start), found[0]), (_lines_at(incoming, start), found[1])]
            if _goes_first(incoming, found[1], present, found[0], common[0]):
                blocks.reverse()
            return Piece(start, start, _with_comma(*blocks[0]) + blocks[1][0])

    # After a last entry with no comma, a diff sees `},` `{` `x` inserted above the old `}`.
    start = common[-1]
    if start < len(present.base.lines):
        closer = present.base.lines[start].rstrip() + ",\n"
        ours, theirs = _lines_at(present, start), _lines_at(incoming, start)
        if ours[0] == theirs[0] == closer and _distinct_units(present, incoming, start + 1):
            return Piece(start, start, ours + theirs)
    return None


def _lines_at(insertion: Change, start: int) -> list[str]:
    step = start - insertion.start
    return insertion.side.lines[insertion.new_start + step : insertion.new_end + step]


def _distinct_units(present: Change, incoming: Change, start: int) -> tuple[Units, Units] | None:
    if not (theirs := units_at(incoming, start)) or not (ours := units_at(present, start)):
        return None
    if common := ours.outermost & theirs.outermost:
        raise common_line(min(common))
    return ours, theirs


def _goes_first(later: Change, units: Units, earlier: Change, others: Units, start: int) -> bool:
    """Whether the later insertion continues the lines above, which the earlier one leaves.

    A method belongs in its class, and not in the function that was added under the class.
    """
    language = later.base.language
    lines, other_lines = _lines_at(later, start), _lines_at(earlier, start)
    if not units.kinds or not others.kinds:
        return False
    depth = level(first_filled(lines), language)
    if "entry" not in units.kinds and depth > level(first_filled(other_lines), language):
        return True
    if language in ("markdown", "toml", None) and any(
        level(line, language)[1] < depth[1] for line in other_lines
    ):
        return True
    if units.kinds == {"import"} and "import" not in others.kinds:
        return True
    stands_apart = other_lines[0].isspace() and not lines[0].isspace()
    return stands_apart and units.kinds.isdisjoint(("definition", "entry"))


def _with_comma(lines: list[str], units: Units) -> list[str]:
    if units.comma is None:
        return lines
    data = "".join(lines).encode()
    return [(data[: units.comma] + b"," + data[units.comma :]).decode()]
