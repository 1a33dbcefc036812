"""Cheap tests on changed lines, which spare an ordinary merge any parsing.

Each may say yes in vain, and the syntax tree then decides.
"""

import re
from collections import Counter
from dataclasses import dataclass

from patchdiff_hub.protocol.merge.changes import Change

SCAN_WORDS = 16  # Up to here, searching for each word beats splitting a change into words.

_HASH_COMMENT = re.compile(r"""(?:^[ \t]*#.*|[ \t]+#[^"'\n]*)$""", re.MULTILINE)
_SLASH_COMMENT = re.compile(r"""(?:^[ \t]*//.*|[ \t]+//[^"'`\n]*)$""", re.MULTILINE)
# A number, or a string of signs, can only be declared as a key.
_WORD = re.compile(
    r"""[^\W\d]\w*|(?<!\d)\d++(?=["']?\s*[:=])|(?<=["'])[^\w\s"']{1,9}(?=["']\s*[:=])"""
)
_STRUCTURE = re.compile(
    r"""^[ \t]*(?:\n|-)?|[][(){}<>"'`\\,:;=*@/]|[-+.&|?]$|\b(?:async|await|yield|return|break|continue
    |global|nonlocal|if|elif|elsif|else|for|while|until|try|except|catch|finally|with|def|class|do
    |then|end|fi|done|case|when|begin|import|package)\b""",
    re.MULTILINE | re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Shift:
    """For each word, the changes that hold it more often than before, and less often."""

    gained: dict[str, list[Change]]
    lost: dict[str, list[Change]]


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def shifts(present: list[Change], incoming: list[Change]) -> tuple[Shift, Shift]:
    """Each side's shift in words. It is complete for the words that shifted on both sides."""
    if len(present) < len(incoming):
        theirs, ours = shifts(incoming, present)
        return ours, theirs
    theirs = shift(incoming)
    wanted = theirs.gained.keys() | theirs.lost.keys()
    if not wanted:
        present = []
    elif len(wanted) <= SCAN_WORDS:
        search = re.compile("|".join(map(re.escape, wanted))).search
        present = [change for change in present if search("".join(change.old + change.new))]
    return shift(present), theirs


def shift(changes: list[Change]) -> Shift:
    found = Shift({}, {})
    for change in changes:
        old, new = (Counter(words(code)) for code in _code(change))
        for word in new - old:
            found.gained.setdefault(word, []).append(change)
        for word in old - new:
            found.lost.setdefault(word, []).append(change)
    return found


def keeps_structure(change: Change) -> bool:
    """Whether only names, numbers and operators changed, which no distant line depends on."""
    if not change.in_place:
        return False
    old, new = _code(change)
    return _STRUCTURE.findall(old) == _STRUCTURE.findall(new)


def _code(change: Change) -> tuple[str, str]:
    """The old and the new lines, less their plainest comments."""
    old, new = "".join(change.old), "".join(change.new)
    language = change.base.language
    if language == "markdown":
        return old, new
    hashed = language in ("python", "ruby", "bash", "yaml", "toml")
    comment = _HASH_COMMENT if hashed else _SLASH_COMMENT
    return comment.sub("", old), comment.sub("", new)
