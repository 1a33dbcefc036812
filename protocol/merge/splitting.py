"""Texts as lists of lines, each of which ends in a newline.

Splitting a file costs more than the rest of a merge. But a merge's texts are mostly those of
earlier ones, or a few lines away, so recent lists are kept and new ones are made from them.
"""

import threading
from collections import OrderedDict

from patchdiff_hub.protocol.deltas import changed_lines
from patchdiff_hub.protocol.text import split_lines

# About 25 MB at the very worst, and a fifth of that for ordinary code.
KEPT_TEXTS = 48
TEXT_CHARS = 200_000
TEXT_LINES = 5_000

# By the text's identity, since hashing it would cost much of what is saved.
_kept: OrderedDict[int, tuple[str, list[str]]] = OrderedDict()
_lock = threading.Lock()


def lines_of(text: str, like: str | None = None) -> list[str]:
    """The list is shared, and must not be changed."""
    if known := _kept.get(id(text)):
        return known[1]
    near = _kept.get(id(like)) if text.endswith("\n") else None
    if near and near[0].endswith("\n"):
        old, old_lines = near
        start, old_end, end = changed_lines(old, text)
        first = old.count("\n", 0, start)
        lines = old_lines.copy()
        lines[first : first + old.count("\n", start, old_end)] = split_lines(text[start:end])
    else:
        lines = split_lines(text if text[-1:] in ("", "\n") else text + "\n")
    remember(text, lines)
    return lines


def remember(text: str, lines: list[str]) -> None:
    if len(lines) <= TEXT_LINES and len(text) <= TEXT_CHARS:
        with _lock:
            _kept[id(text)] = text, lines
            if len(_kept) > KEPT_TEXTS:
                _kept.popitem(last=False)
