"""A text with the means to find its definitions, whichever way its language is read."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from patchdiff_hub.protocol.limits import THREAD_CHARS
from patchdiff_hub.protocol.symbols import names
from patchdiff_hub.protocol.symbols.definitions import Definition, definitions
from patchdiff_hub.protocol.symbols.extents import Extent, extent
from patchdiff_hub.protocol.symbols.languages import language_of
from patchdiff_hub.protocol.symbols.parsing import Source, parse
from patchdiff_hub.protocol.symbols.python_definitions import python_definitions, python_signature

SCANS_KEPT = 16  # Of usual size, so a few MB. One large scan is kept besides.


class Scanned:
    """Python."""

    language = "python"
    doubtful = False

    def __init__(self, data: bytes, found: list[Definition]) -> None:
        self.data = data
        self.memo: dict[str, Any] = {}
        self._found = found

    def definitions(self, spans: Iterable[tuple[int, int]] | None = None) -> list[Definition]:
        return self._found

    def extent(self, definition: Definition) -> Extent:
        assert definition.extent is not None
        return definition.extent

    def signature(self, definition: Definition, extent: Extent) -> str:
        return python_signature(self.data, definition)


class Parsed:
    """Any other language."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.language, self.data, self.memo = source.language, source.data, source.memo
        self.doubtful = source.tree.root_node.has_error  # Its nesting is partly a guess.

    def definitions(self, spans: Iterable[tuple[int, int]] | None = None) -> list[Definition]:
        return definitions(self.source, spans)

    def extent(self, definition: Definition) -> Extent:
        assert definition.node is not None
        return extent(self.source, definition.node, definition.end)

    def signature(self, definition: Definition, extent: Extent) -> str:
        assert definition.node is not None and extent.node is not None
        return names.signature(self.data, definition.node, extent.node)


Document = Scanned | Parsed


def document(path: str, text: str) -> Document | None:
    """None for plain text, and for one that costs too much."""
    if language_of(path) == "python":
        return _scan_large(text) if len(text) > THREAD_CHARS else _scan_small(text)
    source = parse(path, text)
    return Parsed(source) if source else None


def _scan(text: str) -> Scanned | None:
    data = text.encode()
    found = python_definitions(data)
    return None if found is None else Scanned(data, found)


_scan_small = lru_cache(SCANS_KEPT)(_scan)
_scan_large = lru_cache(1)(_scan)
