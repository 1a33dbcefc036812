"""Runs of lines, and how they move when a text changes. A span counts from 0, its end excluded."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from operator import attrgetter

from patchdiff_hub.protocol.diff import Hunk

Spans = tuple[range, ...]  # In order, and apart.

_START, _OLD_START, _OLD_END = map(attrgetter, ("start", "old_start", "old_end"))


def offset_of(text: str, line: int) -> int:
    """Where a line starts, or the text's length if it has no such line."""
    start, block = 0, 4096
    # Counting skips whole blocks at the speed of C, which splitting a large text would not.
    while start < len(text) and (inside := text.count("\n", start, start + block)) < line:
        start, line = start + block, line - inside
    for _ in range(line):
        start = text.find("\n", start) + 1
        if start == 0:
            return len(text)
    return min(start, len(text))


def bounds_of(text: str, span: range) -> tuple[int, int]:
    return offset_of(text, span.start), offset_of(text, span.stop)


def span_of(text: str, start: int, end: int) -> range:
    """The lines that hold `text[start:end]`, which must not be empty."""
    first = text.count("\n", 0, start)
    return range(first, first + text.count("\n", start, end - 1) + 1)


def union(spans: Iterable[range]) -> Spans:
    joined: list[range] = []
    for span in sorted(filter(None, spans), key=lambda span: span.start):
        if joined and span.start <= joined[-1].stop:
            joined[-1] = range(joined[-1].start, max(joined[-1].stop, span.stop))
        else:
            joined.append(span)
    return tuple(joined)


def covers(spans: Spans, span: range) -> bool:
    at = bisect_right(spans, span.start, key=_START)
    return not span or (at > 0 and span.stop <= spans[at - 1].stop)


def describe(spans: Iterable[range]) -> str:
    """Spans as a person counts them: `lines 10 to 24, 31`."""
    parts = [f"{s.start + 1} to {s.stop}" if len(s) > 1 else str(s.stop) for s in spans if s]
    if not parts:
        return "no lines"
    return ("line " if len(parts) == 1 and " " not in parts[0] else "lines ") + ", ".join(parts)


def touching(span: range, hunks: Sequence[Hunk]) -> range:
    """The indexes of the hunks that changed any of these lines, or put lines between them."""
    first = bisect_right(hunks, span.start, key=_OLD_END)
    return range(first, bisect_left(hunks, span.stop, first, key=_OLD_START))


def touched(span: range, hunks: Sequence[Hunk]) -> bool:
    return bool(touching(span, hunks))


def follow(span: range, hunks: Sequence[Hunk]) -> range:
    """Where these lines are afterwards, grown over any change that reaches into them."""
    met = touching(span, hunks)
    shift = hunks[met.start - 1].new_end - hunks[met.start - 1].old_end if met.start else 0
    if not met:
        return range(span.start + shift, span.stop + shift)
    first, last = hunks[met[0]], hunks[met[-1]]
    start = first.new_start if first.old_start <= span.start else span.start + shift
    return range(start, last.new_end + max(span.stop - last.old_end, 0))


def carry(spans: Spans, hunks: Sequence[Hunk]) -> Spans:
    """Where these lines are afterwards, less any change that reaches out of them."""
    carried = []
    for span in spans:
        start, stop = (moved := follow(span, hunks)).start, moved.stop
        if met := touching(span, hunks):
            first, last = hunks[met[0]], hunks[met[-1]]
            start = first.new_end if first.old_start < span.start else start
            stop = last.new_start if span.stop < last.old_end else stop
        carried.append(range(start, stop))
    return union(carried)


def inverted(hunks: Iterable[Hunk]) -> list[Hunk]:
    return [Hunk(hunk.new_start, hunk.new_end, hunk.old_start, hunk.old_end) for hunk in hunks]
