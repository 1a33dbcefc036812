"""Listing symbols and finding one by name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz import process
from tree_sitter import QueryCursor

from patchdiff_hub.protocol.refusals import Refusal
from patchdiff_hub.protocol.symbols.languages import query
from patchdiff_hub.protocol.symbols.parsing import parse


@dataclass(frozen=True, slots=True)
class Symbol:
    name: str
    kind: str
    signature: str
    start_line: int
    end_line: int
    start: int
    end: int
    depth: int
    parent: str | None


def outline(path: str, text: str) -> Sequence[Symbol]:
    source = parse(path, text)
    if source is None:
        return ()
    data = source.data
    rows = []
    stack: list[tuple[int, str, int]] = []
    matches = QueryCursor(query(source.language)).matches(source.tree.root_node)
    for _, captures in sorted(matches, key=lambda match: match[1]["name"][0].start_byte):
        [name] = captures.pop("name")
        [(kind, [node])] = captures.items()
        while stack and stack[-1][0] <= node.start_byte:
            stack.pop()
        dotted = (stack[-1][1] + "." if stack else "") + data[slice(*name.byte_range)].decode()
        rows.append((dotted, kind, node, len(stack) + 1, stack[-1][2] if stack else None))
        stack.append((node.end_byte, dotted, len(rows) - 1))
    totals, seen = Counter(row[0] for row in rows), Counter[str]()
    symbols: list[Symbol] = []
    for dotted, kind, node, depth, parent in rows:
        seen[dotted] += 1
        signature = data[slice(*node.byte_range)].partition(b"\n")[0].decode()
        if node.parent and node.parent.type == "decorated_definition":
            node = node.parent
        start = data.rfind(b"\n", 0, node.start_byte) + 1
        end = data.find(b"\n", node.end_byte) + 1 or len(data)
        symbols.append(
            Symbol(
                f"{dotted}#{seen[dotted]}" if totals[dotted] > 1 else dotted,
                kind,
                signature,
                node.start_point[0] + 1,
                node.end_point[0] + 1,
                len(data[:start].decode()),
                len(data[:end].decode()),
                depth,
                None if parent is None else symbols[parent].name,
            )
        )
    return symbols


def find(path: str, text: str, name: str) -> Symbol:
    symbols = outline(path, text)
    found = [s for s in symbols if name in (s.name, s.name.partition("#")[0])] or [
        s for s in symbols if any(n.endswith("." + name) for n in (s.name, s.name.split("#")[0]))
    ]
    if len(found) > 1:
        raise Refusal("ambiguous", f"Which {name}?", candidates=[s.name for s in found])
    if not found:
        nearest = [hit[0] for hit in process.extract(name, [s.name for s in symbols])]
        raise Refusal("no_symbol", f"{path} has no symbol {name}.", nearest=nearest)
    return found[0]


def enclosing(path: str, text: str, line: int) -> Symbol | None:
    inside = (s for s in reversed(outline(path, text)) if s.start_line <= line <= s.end_line)
    return next(inside, None)
