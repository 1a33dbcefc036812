"""The edit operations, and what each does to one text."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Literal, NamedTuple

from patchdiff_hub.protocol import limits, lines, symbols
from patchdiff_hub.protocol.arguments import About
from patchdiff_hub.protocol.edits.matching import occurrences, whole_words
from patchdiff_hub.protocol.encoding import check_size
from patchdiff_hub.protocol.files import Text
from patchdiff_hub.protocol.refusals import Refusal, invalid
from patchdiff_hub.protocol.text import to_lf

Op = Literal[
    "replace",
    "replace_lines",
    "replace_symbol",
    "delete_symbol",
    "insert_before",
    "insert_after",
    "write",
    "create",
    "delete",
    "rename",
]

MATCHES_LISTED = 20


class _Form(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    base: Literal["needed", "optional", "none"] = "needed"


_FORMS: dict[Op, _Form] = {
    "replace": _Form(("old", "new"), ("all", "word"), "optional"),
    "replace_lines": _Form(("start_line", "end_line", "new")),
    "replace_symbol": _Form(("symbol", "new")),
    "delete_symbol": _Form(("symbol",)),
    "insert_before": _Form(("symbol", "new"), base="optional"),
    "insert_after": _Form(("symbol", "new"), base="optional"),
    "write": _Form(("new",)),
    "create": _Form(("new",), ("executable",), "none"),
    "delete": _Form(()),
    "rename": _Form(("to",), base="none"),
}


@dataclass(frozen=True, kw_only=True)
class Edit:
    op: Op
    path: Annotated[str, About(high=4 * limits.PATH_BYTES)]  # Refusals quote it.
    base: Annotated[str | None, About("A version from a read or from your last edit")] = None
    old: str | None = None
    new: str | None = None
    all: Annotated[bool, About("Replace every match")] = False
    word: Annotated[bool, About("Match whole identifiers only")] = False
    symbol: str | None = None
    start_line: int | None = None
    end_line: Annotated[int | None, About("Inclusive; start_line - 1 inserts")] = None
    to: str | None = None
    executable: bool = False

    def check_form(self, strict: bool) -> None:
        form = _FORMS[self.op]
        for name in form.required:
            if getattr(self, name) is None:
                raise invalid(f"{self.op} needs `{name}`. It takes: {', '.join(form.required)}.")
        for name, value in vars(self).items():
            if value and name not in ("op", "path", "base", *form.required, *form.optional):
                raise invalid(f"{self.op} takes no `{name}`. Leave it out, or use another op.")
        if not self.base and (form.base == "needed" or (strict and form.base == "optional")):
            raise Refusal(
                "base_required",
                f"{'A strict edit' if form.base == 'optional' else self.op} needs `base`. "
                f"Read {self.path} and pass its `version`."
                + (" For a new file, use create." if self.op == "write" else ""),
            )
        if self.op == "replace" and not self.old:
            raise invalid(
                "`old` is empty. Quote the text to replace, or insert with replace_lines."
            )

    @property
    def uses_base(self) -> bool:
        return bool(self.base) and _FORMS[self.op].base != "none"

    @property
    def old_text(self) -> str:
        return to_lf(self.old or "")

    @property
    def new_text(self) -> str:
        return to_lf(self.new or "")

    @property
    def whole_text(self) -> str:
        """A byte order mark belongs to the file on disk, and is never part of its text."""
        return self.new_text.removeprefix("\ufeff")

    def matches(self, text: str) -> Iterator[int]:
        return (whole_words if self.word else occurrences)(text, self.old_text)

    def lines_in(self, text: Text) -> range:
        assert self.start_line is not None and self.end_line is not None
        total = text.line_count
        if not 0 <= self.start_line - 1 <= self.end_line <= total:
            raise invalid(
                f"Lines {self.start_line} to {self.end_line} are not in that version of "
                f"{self.path}, which has {total}. Lines count from 1, and to insert, "
                "`end_line` is one less than `start_line`."
            )
        return range(self.start_line - 1, self.end_line)


class Splice(NamedTuple):
    """`text[start:end]` becomes `new`."""

    start: int
    end: int
    new: str

    def apply(self, text: str) -> str:
        return "".join((text[: self.start], self.new, text[self.end :]))


def match_once(edit: Edit, text: str) -> Splice:
    """Matches that overlap count as several."""
    starts = list(islice(edit.matches(text), MATCHES_LISTED + 1))
    if not starts:
        raise _no_match(edit)
    if len(starts) > 1:
        found = [text.count("\n", 0, start) + 1 for start in starts[:MATCHES_LISTED]]
        more = " and more" if len(starts) > MATCHES_LISTED else ""
        raise Refusal(
            "ambiguous",
            f"`old` matches {edit.path} at lines {', '.join(map(str, found))}{more}. "
            "Quote more of the text around one, or set `all`.",
            lines=found,
        )
    return Splice(starts[0], starts[0] + len(edit.old_text), edit.new_text)


def replace_all(edit: Edit, text: str) -> tuple[str, int]:
    """The new text, and how many matches it replaced."""
    old, new = edit.old_text, edit.new_text
    pieces = _between_matches(edit, text) if edit.word else text.split(old)
    count = len(pieces) - 1
    if not count:
        raise _no_match(edit)
    check_size(edit.path, len(text) + count * (len(new) - len(old)))  # Before it takes the memory.
    return new.join(pieces), count


def matched_lines(edit: Edit, text: str) -> lines.Spans:
    """The lines that a `replace` aims at."""
    size, starts = len(edit.old_text), islice(edit.matches(text), MATCHES_LISTED)
    return lines.union(lines.span_of(text, start, start + size) for start in starts)


def splice_lines(text: str, span: range, new: str) -> Splice:
    """`new` is whole lines, but a file that has no final newline does not gain one."""
    start, end = lines.bounds_of(text, span)
    open_ended = end == len(text) and text != "" and not text.endswith("\n")
    if new and open_ended and not span:
        new = "\n" + new
    elif new and not open_ended and not new.endswith("\n"):
        new += "\n"
    return Splice(start, end, new)


def splice_symbol(edit: Edit, text: str) -> Splice:
    assert edit.symbol is not None
    if edit.op == "delete_symbol":
        done = symbols.delete_symbol(edit.path, text, edit.symbol)
    else:
        operation = {
            "replace_symbol": symbols.replace_symbol,
            "insert_before": symbols.insert_before,
            "insert_after": symbols.insert_after,
        }[edit.op]
        done = operation(edit.path, text, edit.symbol, edit.new_text)
    return Splice(done.start, done.end, done.new)


def _between_matches(edit: Edit, text: str) -> list[str]:
    pieces, done, size = [], 0, len(edit.old_text)
    for start in edit.matches(text):
        if start >= done:
            pieces.append(text[done:start])
            done = start + size
    return [*pieces, text[done:]]


def _no_match(edit: Edit) -> Refusal:
    where = f"that version of {edit.path}" if edit.base else edit.path
    word = " as a whole word" if edit.word else ""
    return Refusal(
        "no_match",
        f"`old` is not in {where}{word}. It must match exactly, whitespace too.",
    )
