"""Ruling out files with `git grep`, which scans far faster than Python can.

Git gets a looser pattern, on bytes, that matches some line of every file that the real one could
match. It is asked which files do not match, so a file that it skips, or a git that fails, costs
time and never a result. The one exception: ignoring case, it does not take the Turkish I's, the
long s or the Kelvin sign for ASCII letters.
"""

import os
import re
import warnings
from contextlib import suppress
from importlib import import_module
from itertools import groupby
from typing import Any

from patchdiff_hub.protocol.refusals import Refusal
from patchdiff_hub.protocol.search import SearchQuery, bad_pattern
from patchdiff_hub.storage.tree import git

GREP_THREADS = min(os.cpu_count() or 1, 8)  # Past this, the disk cache is the limit.
CHOICES = 100  # Alternatives, with their groups multiplied out.
CHOICE_ITEMS = 60  # More would rule out no more files, and the pattern must fit in an argument.
REPEAT_COUNT = 65_535  # The most that PCRE counts.

_parser = import_module("re._parser")  # Private, and the only exact reading of the syntax.
warnings.filterwarnings("ignore", "Possible (nested )?set", FutureWarning)  # Of a client's pattern.

Item = tuple[Any, Any]

_ASCII = frozenset(range(128))
_CATEGORIES = {
    f"CATEGORY_{name}": frozenset(code for code in _ASCII if re.match(escape, chr(code)))
    for name, escape in [
        ("DIGIT", r"\d"),
        ("NOT_DIGIT", r"\D"),
        ("SPACE", r"\s"),
        ("NOT_SPACE", r"(?a)\S"),
        ("WORD", r"\w"),
        ("NOT_WORD", r"\W"),
    ]
}
_ANCHORS = {"AT_BEGINNING": r"^[\xef\xbb\xbf]{0,3}", "AT_END": r"\r?$"}
_SCOPED_CASE = re.compile(r"\(\?[a-z]*i")


def loosen(query: SearchQuery) -> str | None:
    """The pattern for git, or None if it would rule out nothing. Refuses a malformed pattern."""
    try:
        items = list(_parser.parse(query.expression, query.flags))
        folds = query.ignore_case or bool(_SCOPED_CASE.search(query.expression))
        parts = list(map(_Loosener(folds, query.spans_lines).best_part, _without_groups(items)))
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise bad_pattern(error) from None
    return ("(?i)" if folds else "") + "|".join(dict.fromkeys(parts)) if all(parts) else None


def files_without(root: str, pattern: str, seconds: float) -> set[str]:
    with suppress(Refusal):
        options = ["--no-index", "--exclude-standard", "--no-color", f"--threads={GREP_THREADS}"]
        found = git.run(root, None, "grep", *options, "-aLzP", "-e", pattern, seconds=seconds)
        return set(os.fsdecode(found).split("\0"))
    return set()


def _without_groups(items: list[Item]) -> list[list[Item]]:
    """The pattern as plain alternatives. PCRE 10.42's JIT can miss a match that follows a group."""
    choices: list[list[Item]] = [[]]
    for kind, value in items:
        endings = [[(kind, value)]]
        if str(kind) in ("SUBPATTERN", "BRANCH"):
            groups = value[1] if str(kind) == "BRANCH" else [value[-1]]
            inner = [each for group in groups for each in _without_groups(list(group))]
            endings = inner if len(choices) * len(inner) <= CHOICES else endings
        choices = [(choice + ending)[:CHOICE_ITEMS] for choice in choices for ending in endings]
        if all(len(choice) == CHOICE_ITEMS for choice in choices):
            break
    return choices


class _Loosener:
    def __init__(self, folds: bool, spans_lines: bool) -> None:
        self._folds = folds
        self._spans_lines = spans_lines

    def best_part(self, items: list[Item]) -> str:
        """Of the runs of items that git can follow, the one that says most."""
        runs = [list(run) for plain, run in groupby(items, self._can_follow) if plain]
        run = max(map(_trimmed, runs), key=_least_length, default=[])
        return "".join(filter(None, map(self._item, run))) if _least_length(run) else ""

    def _can_follow(self, item: Item) -> bool:
        return self._item(item) is not None

    def _item(self, item: Item, count: str = "") -> str | None:
        """None for a group, a back reference, or a step onto the next line."""
        value = item[1]
        match str(item[0]):
            case "LITERAL" if value > 127 and not self._folds and not count:
                return "".join(rf"\x{b:02x}" for b in chr(value).encode(errors="surrogatepass"))
            case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN":
                return self._characters(item, count)
            case "AT" | "ASSERT" | "ASSERT_NOT" if not count:
                return _ANCHORS.get(str(value), "")
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT" if not count:
                least, most, body = value
                count = f"{{{min(least, REPEAT_COUNT)},{most if most <= REPEAT_COUNT else ''}}}"
                return self._item(body[0], count) if len(body) == 1 else None
        return None

    def _characters(self, item: Item, count: str) -> str | None:
        codes, beyond_ascii = _members(item)
        if self._spans_lines and ord("\n") in codes:
            return None
        listed = _listed(codes - {ord("\n")})
        if not beyond_ascii:
            return f"[{listed}]{count}" if listed else None
        if not count:
            return rf"[{listed}\xc0-\xff][\x80-\xbf]{{0,3}}"
        return rf"[{listed}\x80-\xff]{count.partition(',')[0]},}}"  # A character is many bytes.


def _listed(codes: frozenset[int]) -> str:
    firsts = sorted(code for code in codes if code - 1 not in codes)
    lasts = sorted(code for code in codes if code + 1 not in codes)
    return "".join(
        rf"\x{first:02x}" + (rf"-\x{last:02x}" if last > first else "")
        for first, last in zip(firsts, lasts, strict=True)
    )


def _members(item: Item) -> tuple[frozenset[int], bool]:
    """The ASCII characters that an item can match, and whether it can match any others."""
    value = item[1]
    match str(item[0]):
        case "LITERAL":
            return _ASCII & {value}, value > 127
        case "RANGE":
            return frozenset(range(value[0], min(value[1], 127) + 1)), value[1] > 127
        case "CATEGORY":
            return _CATEGORIES[str(value)], True
        case "NOT_LITERAL":
            return _ASCII - {value}, True
        case "IN" if str(value[0][0]) == "NEGATE":
            # Whether the separators 0x1c to 0x1f are spaces depends on a flag.
            return _ASCII - _members((item[0], value[1:]))[0] | set(range(0x1C, 0x20)), True
        case "IN":
            parts = [_members(part) for part in value]
            return frozenset().union(*(p[0] for p in parts)), any(p[1] for p in parts)
    return _ASCII, True


def _trimmed(run: list[Item]) -> list[Item]:
    """Git skips fast to a word, but tries a leading class or repeat at every byte."""
    for index, (kind, value) in enumerate(run):
        precedes_word = [str(item[0]) for item in run[index + 1 : index + 5]] == ["LITERAL"] * 4
        if precedes_word and str(kind) not in ("LITERAL", "AT"):
            return run[index + 1 :]
        if str(kind).endswith("_REPEAT"):
            if value[0]:
                return [(kind, (value[0], value[0], value[2])), *run[index + 1 :]]
        elif str(kind) != "AT" or str(value) in _ANCHORS:
            return run[index:]
    return []


def _least_length(run: list[Item]) -> int:
    return int(_parser.SubPattern(_parser.State(), run).getwidth()[0])
