"""The table of languages. What counts as a symbol in each is in queries/."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module, resources

import tree_sitter


@dataclass(frozen=True)
class Language:
    grammar: str  # The wheel's module after `tree_sitter_`, and its function if not `language`.
    files: str  # Extensions, with their dot, and whole file names.
    queries: str = ""  # The query files, where they are not just the language's own.


LANGUAGES = {
    "python": Language("python", ".py .pyi .pyw"),
    "javascript": Language("javascript", ".js .jsx .mjs .cjs"),
    "typescript": Language("typescript.language_typescript", ".ts .mts .cts"),
    "tsx": Language("typescript.language_tsx", ".tsx"),
    "go": Language("go", ".go"),
    "rust": Language("rust", ".rs"),
    "java": Language("java", ".java"),
    "c": Language("c", ".c"),
    "cpp": Language("cpp", ".h .cc .cpp .cxx .hh .hpp .hxx"),
    "csharp": Language("c_sharp", ".cs"),
    "ruby": Language("ruby", ".rb"),
    "php": Language("php.language_php", ".php"),
    "bash": Language("bash", ".sh .bash"),
    "markdown": Language("markdown", ".md .markdown"),
    "json": Language("json", ".json"),
    "yaml": Language("yaml", ".yaml .yml"),
    "toml": Language("toml", ".toml"),
}
_BY_FILE = {file: name for name, row in LANGUAGES.items() for file in row.files.split()}


def language_of(path: str) -> str | None:
    """The language's name, or None for plain text."""
    file = path.rpartition("/")[2]
    _, dot, extension = file.rpartition(".")
    return _BY_FILE.get(file) or _BY_FILE.get(dot + extension.lower())


@cache
def grammar(language: str) -> tree_sitter.Language:
    module, _, function = LANGUAGES[language].grammar.partition(".")
    load = getattr(import_module(f"tree_sitter_{module}"), function or "language")
    return tree_sitter.Language(load())


@cache
def query(language: str) -> tree_sitter.Query:
    file = resources.files(__package__) / "queries" / f"{language}.scm"
    return tree_sitter.Query(grammar(language), file.read_text("utf-8") if file.is_file() else "")
