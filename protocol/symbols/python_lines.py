"""Python's logical lines, as patterns.

Strings, brackets and indentation are all that gives Python its shape. Scanning for just those is
ten times as fast as parsing, and works on any version of the language and on broken code.
"""

BRACKET_LEVELS = 14  # A line that nests deeper counts as broken.


def repeated(pattern: str) -> str:
    """Any number of matches, never given back, so that time and memory stay linear."""
    # The last branch never matches. Before 3.11.5, `re` needs it to undo a half-matched turn.
    return rf"(?:{pattern}|(?=\Z.))*+"


def _string(quote: str) -> str:
    long = repeated(rf"[^{quote}\\]++|\\[\s\S]|{quote}(?!{quote * 2})")
    short = repeated(rf"[^{quote}\\\n]++|\\[\s\S]")
    return rf"{quote * 3}{long}{quote * 3}|{quote}(?!{quote * 2}){short}{quote}"


def _brackets(levels: int) -> str:
    inner = f"{_brackets(levels - 1)}|" if levels > 1 else ""
    return r"[(\[{]" + repeated(rf"""[^][(){{}}"'#\\]++|{inner}{_OPAQUE}""") + r"[)\]}]"


STRING = _string('"') + "|" + _string("'")
COMMENT = r"#[^\n\r]*+"
_OPAQUE = rf"{STRING}|{COMMENT}|\\\n"
BRACKETS = _brackets(BRACKET_LEVELS)
BLANK_LINES = repeated(rf"[ \t\f]*+(?:{COMMENT})?\n")
CODE = (
    r"(?=[^#\f\\\n])" + repeated(rf"""[^][(){{}}"'#\\\n\r]++|{BRACKETS}|{_OPAQUE}""") + r"(?:\n|\Z)"
)
# Where no logical line can be made out, the physical line is `broken`. At the end, neither is set.
LINE = (
    rf"{BLANK_LINES}(?P<indent>[ \t]*+)"
    rf"(?:(?P<code>{CODE})|(?:{COMMENT})?\Z|(?P<broken>.*\n?))"
)
CLAUSE = r"(?:else|elif|except|finally)\b"
