"""Syntax trees."""

from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Parser, Tree

from patchdiff_hub.protocol.symbols.languages import grammar, language_of


@dataclass(frozen=True)
class Source:
    language: str
    data: bytes
    tree: Tree


@lru_cache(16)
def parse(path: str, text: str) -> Source | None:
    """The tree of a text, or None for plain text."""
    language = language_of(path)
    if language is None:
        return None
    data = text.encode()
    return Source(language, data, Parser(grammar(language)).parse(data))
