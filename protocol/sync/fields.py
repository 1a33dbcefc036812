"""Reading JSON that other programs wrote: null means absent, and unknown keys are ignored."""

import re
import reprlib
import sys
from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar

from patchdiff_hub.protocol.graph.validation import check_change_id, check_text, check_time
from patchdiff_hub.protocol.refusals import Json, invalid
from patchdiff_hub.protocol.sync import limits

T = TypeVar("T")

_SHA256 = re.compile(r"[0-9a-fA-F]{64}")
_BRIEF = reprlib.Repr()
_BRIEF.maxstring, _BRIEF.maxlevel = 80, 2


class Fields:
    """One object. A check is a function of a value and its name, which refuses or returns it."""

    def __init__(self, raw: Any) -> None:
        if not isinstance(raw, dict):
            raise invalid("It must be a JSON object.")
        self.raw: Json = raw

    def need(self, name: str, check: Callable[..., T], *rules: Any) -> T:
        value = self.raw.get(name)
        if value is None:
            raise invalid(f"`{name}` is required.")
        return check(value, name, *rules)

    def get(self, name: str, check: Callable[..., T], *rules: Any) -> T | None:
        value = self.raw.get(name)
        return None if value is None else check(value, name, *rules)

    def time(self, *names: str) -> datetime | None:
        """The first of these times that is given."""
        for name in names:
            if (value := self.raw.get(name)) is not None:
                return check_time(value, name)
        return None

    def reference(self, name: str) -> str | None:
        """A change id. Old databases hold an empty one where they mean none."""
        value = self.raw.get(name)
        return None if value in (None, "") else check_change_id(value, name)


def check_object(value: Any, where: str) -> Json:
    if not isinstance(value, dict):
        raise invalid(f"`{where}` must be an object.")
    return value


def check_list(value: Any, where: str, high: int) -> list[Any]:
    if not isinstance(value, list):
        raise invalid(f"`{where}` must be a list.")
    if len(value) > high:
        raise invalid(f"`{where}` must be at most {high:,} items, not {len(value):,}.")
    return value


def check_flag(value: Any, where: str) -> bool:
    if not isinstance(value, bool):
        raise invalid(f"`{where}` must be true or false.")
    return value


def check_label(value: Any, where: str) -> str:
    return check_text(value, where, limits.LABEL_CHARS)


def check_row_id(value: Any, where: str) -> int | str:
    """What rows of one file call each other: integers in Deciduous's files, UUIDs in the hub's."""
    if type(value) is int or (type(value) is float and value.is_integer()):
        return int(value)
    if not isinstance(value, str):
        raise invalid(f"`{where}` must be a whole number or a string.")
    return check_label(value, where)


def check_weight(value: Any, where: str) -> float:
    if type(value) not in (int, float) or not 0 <= value <= sys.float_info.max:
        raise invalid(f"`{where}` must be a number, 0 or more.")
    return float(value)


def check_byte_count(value: Any, where: str) -> int:
    if type(value) is not int or not 0 <= value < 2**63:
        raise invalid(f"`{where}` must be a whole number, 0 or more.")
    return value


def is_hash(text: str) -> bool:
    return _SHA256.fullmatch(text) is not None


def check_hash(value: Any, where: str) -> str:
    if not isinstance(value, str) or not is_hash(value):
        raise invalid(f"`{where}` must be a SHA-256: 64 hex digits.")
    return value.lower()


def shown(value: Any) -> str:
    """A value inside a message: short, on one line, and with no control characters."""
    return _BRIEF.repr(value)
