"""Edits that name a symbol."""

from dataclasses import dataclass

from patchdiff_hub.protocol.refusals import Refusal
from patchdiff_hub.protocol.symbols.outlines import Symbol, find
from patchdiff_hub.protocol.symbols.syntax import added_error


@dataclass(frozen=True)
class SymbolEdit:
    """The result is `text[:start] + new + text[end:]`."""

    start: int
    end: int
    new: str
    symbol: Symbol


def _checked(path: str, text: str, edit: SymbolEdit) -> SymbolEdit:
    fault = added_error(path, text, text[: edit.start] + edit.new + text[edit.end :])
    if fault and not fault.advisory:
        raise Refusal("breaks_syntax", f"Line {fault.line}: {fault.message}.", line=fault.line)
    return edit


def replace_symbol(path: str, text: str, name: str, new: str) -> SymbolEdit:
    s = find(path, text, name)
    return _checked(path, text, SymbolEdit(s.start, s.end, new.removesuffix("\n") + "\n", s))


def delete_symbol(path: str, text: str, name: str) -> SymbolEdit:
    s = find(path, text, name)
    return _checked(path, text, SymbolEdit(s.start, s.end, "", s))


def insert_before(path: str, text: str, name: str, new: str) -> SymbolEdit:
    s = find(path, text, name)
    return _checked(path, text, SymbolEdit(s.start, s.start, new.removesuffix("\n") + "\n", s))


def insert_after(path: str, text: str, name: str, new: str) -> SymbolEdit:
    s = find(path, text, name)
    return _checked(path, text, SymbolEdit(s.end, s.end, new.removesuffix("\n") + "\n", s))
