"""Text as the hub holds it: Unicode in which only LF ends a line."""

from datetime import UTC, datetime
from io import StringIO

_OTHER_BREAKS = "\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"


def split_lines(text: str) -> list[str]:
    """The lines with their newlines. `str.splitlines` is quicker, where it would be right."""
    if len(text) < 1_000 or any(map(text.__contains__, _OTHER_BREAKS)):
        return StringIO(text, newline="\n").readlines()
    return text.splitlines(keepends=True)


def count_lines(text: str) -> int:
    return text.count("\n") + (not text.endswith("\n") and text != "")


def to_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def timestamp(moment: datetime) -> str:
    """A time as every reply and event gives it: RFC 3339, UTC, to the microsecond."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds").removesuffix("+00:00") + "Z"
