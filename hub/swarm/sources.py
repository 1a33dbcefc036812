"""Real code to edit, from Python's standard library, and edits that the text itself can count.

An edit raises a count in a comment at the end of its line. Each builds on the count before it, so
the last one vouches for them all, and a file stays its size however long it is edited.
"""

import io
import re
import sysconfig
import tokenize
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from patchdiff_hub.protocol import symbols

LIBRARY = Path(sysconfig.get_path("stdlib"))
ORDINARY_BYTES = range(15_000, 60_000)  # About 400 to 1,600 lines.

_MARK = re.compile(r"  # edit (\d+), by \S+$")


@dataclass(frozen=True)
class Source:
    name: str
    text: str

    @cached_property
    def lines(self) -> dict[int, str]:
        """By number, the lines of code that can take a comment, and that a quote singles out."""
        tokens = list(tokenize.generate_tokens(io.StringIO(self.text).readline))
        ends = {each.start[0] for each in tokens if each.type in (tokenize.NEWLINE, tokenize.NL)}
        commented = {each.start[0] for each in tokens if each.type == tokenize.COMMENT}
        return {
            number: code
            for number, code in enumerate(self.text.split("\n"), 1)
            if number in ends and number not in commented and self.text.count(f"{code}\n") == 1
        }

    @cached_property
    def functions(self) -> dict[int, str]:
        """The innermost function around each line that has one."""
        return {
            number: symbol.name
            for symbol in symbols.outline(self.name, self.text)
            if symbol.kind in ("function", "method")
            for number in range(symbol.start_line, symbol.end_line + 1)
        }


@cache
def module(name: str) -> Source:
    return Source(name, (LIBRARY / name).read_text(encoding="utf-8"))


def large_module() -> Source:
    """About 2,500 lines."""
    return module("argparse.py")


def ordinary_modules(count: int) -> dict[str, Source]:
    """By path. Where the library has too few, further folders hold them again."""
    found = sorted(LIBRARY.glob("[a-z]*.py"))
    names = [path.name for path in found if path.stat().st_size in ORDINARY_BYTES]
    places = (divmod(number, len(names)) for number in range(count))
    return {f"lib{copy}/{names[index]}": module(names[index]) for copy, index in places}


def edited(line: str, agent: str) -> str:
    return f"{_MARK.sub('', line)}  # edit {edits_on(line) + 1}, by {agent}"


def edits_on(line: str) -> int:
    mark = _MARK.search(line)
    return int(mark[1]) if mark else 0


def tally(text: str) -> dict[int, int]:
    """How many edits each edited line holds, by line number."""
    counts = enumerate(map(edits_on, text.split("\n")), 1)
    return {number: count for number, count in counts if count}
