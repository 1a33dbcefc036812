"""Syntax errors that a change adds."""

from dataclasses import dataclass

from patchdiff_hub.protocol.symbols.parsing import parse


@dataclass(frozen=True)
class SyntaxFault:
    line: int
    message: str
    advisory: bool = False


def added_error(path: str, before: str, after: str) -> SyntaxFault | None:
    new = parse(path, after)
    if new is None or not new.tree.root_node.has_error:
        return None
    old = parse(path, before)
    if old is None or old.tree.root_node.has_error:
        return None
    node = new.tree.root_node
    while child := next((child for child in node.children if child.has_error), None):
        node = child
    return SyntaxFault(node.start_point[0] + 1, "invalid syntax", new.language in ("c", "cpp"))
