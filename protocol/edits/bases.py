"""A version that an agent edits, with that agent's own edits on top and nobody else's."""

from contextlib import suppress

from patchdiff_hub.protocol import lines, symbols
from patchdiff_hub.protocol.deltas import compare
from patchdiff_hub.protocol.diff import Hunk
from patchdiff_hub.protocol.edits import operations
from patchdiff_hub.protocol.edits.failures import Excerpt, Failure, symbol_lines
from patchdiff_hub.protocol.edits.operations import Edit, Splice
from patchdiff_hub.protocol.files import Text
from patchdiff_hub.protocol.lines import Spans
from patchdiff_hub.protocol.refusals import Refusal, invalid
from patchdiff_hub.protocol.text import count_lines

SPANS_MAX = (
    16  # Past this, scattered own edits stop lengthening a version, which every result holds.
)


class Base:
    def __init__(self, path: str, text: Text) -> None:
        self.path = path
        self.text = text
        self.own = text.content
        self.shown: Spans = ()  # In lines of `own`.
        self.merged_up_to = text.content  # The state of `own` that the present text has taken in.
        self.unmerged: list[tuple[int, Edit]] = []
        self._shown_of_text: Spans = ()
        self._steps: list[list[Hunk]] = []  # From `text` to `own`.
        self._since: dict[Text, list[Hunk]] = {}

    def was_shown(self, spans: Spans) -> None:
        """Two reads of one text, with different lines, are one base."""
        if all(lines.covers(self._shown_of_text, span) for span in spans):
            return
        self._shown_of_text = lines.union([*self._shown_of_text, *spans])
        for hunks in self._steps:
            spans = lines.carry(spans, hunks)
        self.shown = lines.union([*self.shown, *spans])

    def apply(self, edit: Edit) -> int | None:
        """Change `own`, and return the count of a `replace` with `all`."""
        if edit.op == "replace" and edit.all:
            replaced, count = operations.replace_all(edit, self.own)
            self._step(replaced, compare(self.own, replaced).hunks)
            return count
        if edit.op == "write":
            self.require_whole(edit)
            self._splice(Splice(0, len(self.own), edit.whole_text))
        elif edit.op == "replace":
            self._splice(operations.match_once(edit, self.own), quoted=True)
        elif edit.op == "replace_lines":
            asked = edit.lines_in(self.text)
            span = self._still_there(asked)
            self._require_shown(edit, span, lines.describe([asked]))
            written = range(span.start, span.start + count_lines(edit.new_text))
            own = operations.splice_lines(self.own, span, edit.new_text).apply(self.own)
            self._step(own, [Hunk(span.start, span.stop, written.start, written.stop)], written)
        else:
            if edit.op in ("replace_symbol", "delete_symbol"):
                symbol = symbols.find(edit.path, self.own, edit.symbol or "")
                self._require_shown(edit, symbol_lines(symbol), f"`{symbol.name}`")
            self._splice(operations.splice_symbol(edit, self.own))
        return None

    def require_whole(self, edit: Edit) -> None:
        self._require_shown(edit, range(count_lines(self.own)), "the whole file")

    def aim(self, edit: Edit) -> Spans:
        """The lines of `text` that an edit is about. None are, if it builds on an earlier edit."""
        content = self.text.content
        with suppress(Refusal):
            if edit.op == "replace":
                return operations.matched_lines(edit, content)
            if edit.op == "replace_lines":
                return (edit.lines_in(self.text),)
            if edit.symbol:
                return (symbol_lines(symbols.find(edit.path, content, edit.symbol)),)
            return (range(self.text.line_count),)
        return ()

    def changes_in(self, present: Text) -> list[Hunk]:
        """Kept, since each of a thousand failing edits may ask."""
        if present not in self._since:
            self._since[present] = compare(self.text.content, present.content).hunks
        return self._since[present]

    def excerpts(self, edit: Edit, path: str, present: Text) -> list[Excerpt]:
        """The present text of all that an edit aims at."""
        since = self.text.sha
        if edit.symbol:
            with suppress(Refusal):
                symbol = symbols.find(path, present.content, edit.symbol)
                return [Excerpt(path, present, symbol_lines(symbol), since, symbol.name)]
        if edit.op in ("write", "delete"):
            return [Excerpt(path, present, range(present.line_count), since)]
        hunks = self.changes_in(present)
        return [Excerpt(path, present, lines.follow(span, hunks), since) for span in self.aim(edit)]

    def _require_shown(self, edit: Edit, span: range, wanted: str) -> None:
        if not lines.covers(self.shown, span):
            # The excerpt is of the base, so that the edit's line numbers hold for the retry.
            raise Failure(
                "unseen",
                f"That version of {edit.path} shows {lines.describe(self._shown_of_text[:10])}, "
                f"not {wanted}. Check your edit against `excerpts`, and resend on their version.",
                self.excerpts(edit, edit.path, self.text),
            )

    def _still_there(self, span: range) -> range:
        """Where lines of `text` are in `own`."""
        moved = span
        for hunks in self._steps:
            if lines.touched(moved, hunks):
                raise invalid(
                    f"An earlier edit of this call already changed {lines.describe([span])} of "
                    f"{self.path}. replace_lines counts the lines of `base`: join the two edits."
                )
            moved = lines.follow(moved, hunks)
        return moved

    def _splice(self, splice: Splice, quoted: bool = False) -> None:
        """Quoting a part of a line does not count as having seen the rest of it."""
        old, new = self.own, splice.apply(self.own)
        start, old_end, new_end = splice.start, splice.end, splice.start + len(splice.new)
        first = old.count("\n", 0, start)
        old_stop = first + old.count("\n", start, old_end)
        new_stop = first + splice.new.count("\n")
        if not (_starts_line(old, old_end) and _starts_line(new, new_end)):
            old_stop += old_end < len(old) or not _starts_line(old, old_end)
            new_stop += new_end < len(new) or not _starts_line(new, new_end)
        written = range(first, new_stop)
        if quoted:
            head = new[new.rfind("\n", 0, start) + 1 : start]
            ends_well = new[new_end : new_end + 1] in ("", "\n") or (
                _starts_line(old, old_end) and _starts_line(new, new_end)
            )
            written = range(first + bool(head.strip()), new_stop - (not ends_well))
        self._step(new, [Hunk(first, old_stop, first, new_stop)], written)

    def _step(self, own: str, hunks: list[Hunk], written: range = range(0)) -> None:
        carried = lines.carry(self.shown, hunks)
        grown = lines.union([*carried, written])
        self.own = own
        self.shown = grown if len(grown) <= max(len(carried), SPANS_MAX) else carried
        self._steps.append(hunks)


def _starts_line(text: str, offset: int) -> bool:
    return offset == 0 or text[offset - 1] == "\n"
