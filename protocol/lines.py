"""Runs of lines, and how they move when a text changes. A span counts from 0, its end excluded."""

from collections.abc import Iterable, Sequence

from patchdiff_hub.protocol.diff import Hunk

Spans = tuple[range, ...]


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
    return not span or any(each.start <= span.start and span.stop <= each.stop for each in spans)


def describe(spans: Iterable[range]) -> str:
    """Spans as a person counts them: `lines 10 to 24, 31`."""
    parts = [f"{s.start + 1} to {s.stop}" if len(s) > 1 else str(s.stop) for s in spans if s]
    if not parts:
        return "no lines"
    return ("line " if len(parts) == 1 and " " not in parts[0] else "lines ") + ", ".join(parts)


def touched(span: range, hunks: Iterable[Hunk]) -> bool:
    """Whether any of these lines changed, or lines came between them."""
    return any(hunk.old_start < span.stop and span.start < hunk.old_end for hunk in hunks)


def follow(span: range, hunks: Iterable[Hunk]) -> range:
    """Where these lines are afterwards, grown over any change that reaches into them."""
    start, stop = span.start, span.stop
    for hunk in hunks:
        shift = hunk.new_end - hunk.old_end
        if hunk.old_end <= span.start:
            start, stop = span.start + shift, span.stop + shift
        elif hunk.old_start >= span.stop:
            break
        else:
            if hunk.old_start <= span.start:
                start = hunk.new_start
            stop = max(span.stop + shift, hunk.new_end)
    return range(start, stop)


def carry(spans: Spans, hunks: Sequence[Hunk]) -> Spans:
    """Where these lines are afterwards, less any change that reaches out of them."""
    carried = []
    for span in spans:
        start, stop = (moved := follow(span, hunks)).start, moved.stop
        for hunk in hunks:
            if hunk.old_start < span.start < hunk.old_end:
                start = hunk.new_end
            if hunk.old_start < span.stop < hunk.old_end:
                stop = hunk.new_start
        carried.append(range(start, stop))
    return union(carried)


def inverted(hunks: Iterable[Hunk]) -> list[Hunk]:
    return [Hunk(hunk.new_start, hunk.new_end, hunk.old_start, hunk.old_end) for hunk in hunks]
