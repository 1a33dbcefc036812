"""Checks on what goes into the graph. Each refusal names the field given as `where`."""

import dataclasses
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

import orjson
import regex

from patchdiff_hub.protocol.arguments import check_storable
from patchdiff_hub.protocol.graph import limits
from patchdiff_hub.protocol.limits import BRANCH_CHARS
from patchdiff_hub.protocol.refusals import Json, invalid

_VISIBLE = regex.compile(r"[^\s\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}\u2800]")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def is_uuid(text: str) -> bool:
    return _UUID.fullmatch(text) is not None


def check_node_id(text: str, where: str) -> UUID:
    if not is_uuid(text):
        raise invalid(
            f"`{where}` must be a node's full UUID, not {text[:60]!r}. To link a node that does "
            "not exist yet, give add_node a `parent_id`: it makes the node and the edge together."
        )
    return UUID(text)


def check_text(value: Any, where: str, high: int = limits.STRING_CHARS) -> str:
    if not isinstance(value, str):
        raise invalid(f"`{where}` must be a string.")
    if len(value) > high:
        raise invalid(f"`{where}` must be at most {high:,} characters, not {len(value):,}.")
    if "\0" in value or not value.isascii():  # An import comes here a million times.
        check_storable(value, where)
    return value


def check_title(value: Any, where: str, high: int = limits.TITLE_CHARS) -> str:
    """Text with something to see in it: spaces and zero-width characters are not enough."""
    title = check_text(value, where, high)
    if not (" " < title[:1] <= "~" or _VISIBLE.search(title)):
        raise invalid(f"`{where}` is blank. Give it some visible text.")
    return title


def check_change_id(value: Any, where: str) -> str:
    if value == "":
        raise invalid(f"`{where}` is empty.")
    return check_text(value, where, limits.CHANGE_ID_CHARS)


def check_choice(value: Any, where: str, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise invalid(f"`{where}` must be one of: {', '.join(choices)}.")
    return str(value)


def check_time(value: Any, where: str) -> datetime:
    """An ISO 8601 time, which is in UTC if it has no offset."""
    try:
        moment = datetime.fromisoformat(value)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        raise invalid(f"`{where}` must be a time such as 2026-01-05T10:00:00Z.") from None


def check_metadata(value: Any, where: str) -> Json:
    """The object, unchanged, if its known keys are null or of their types. Others may be any."""
    if not isinstance(value, dict):
        raise invalid(f"`{where}` must be an object.")
    check_storable(value, where)
    try:
        encoded = orjson.dumps(value)
    except orjson.JSONEncodeError:
        raise invalid(f"`{where}` holds a number past 64 bits. Send it as a string.") from None
    if len(encoded) > limits.ARRAY_ITEMS:  # Anything shorter is within every bound.
        check_size(value, where)
    for key, item in value.items():
        if item is None:
            continue
        if key in ("branch", "commit", "prompt"):
            high = BRANCH_CHARS if key == "branch" else limits.STRING_CHARS
            check_text(item, f"{where}.{key}", high)
        elif key == "confidence" and not (type(item) in (int, float) and 0 <= item <= 100):
            raise invalid(f"`{where}.confidence` must be a number from 0 to 100.")
        elif key in ("files", "tags") and not (
            isinstance(item, list) and all(isinstance(each, str) for each in item)
        ):
            raise invalid(f"`{where}.{key}` must be a list of strings.")
    return value


def typed_metadata(metadata: Json) -> Json:
    """Models often send a number or a list as a JSON string. Decode those of the known keys."""
    typed = dict(metadata)
    for key in ("confidence", "files", "tags"):
        if isinstance(typed.get(key), str):
            with suppress(orjson.JSONDecodeError):
                typed[key] = orjson.loads(typed[key])
    return typed


def check_size(value: Any, where: str = "") -> None:
    """Bound each string and list in decoded JSON or parsed arguments, and the sum of them all.

    An argument called `title`, at any depth, is checked as one.
    """
    if _chars(value, where) > limits.CALL_CHARS:
        whole = f"`{where}`" if where else "This call"
        raise invalid(f"{whole} holds more than {limits.CALL_CHARS:,} characters. Split it up.")


def _chars(value: Any, where: str) -> int:
    if isinstance(value, str):
        return len(check_text(value, where))
    prefix = f"{where}." if where else ""
    if dataclasses.is_dataclass(value):
        if (title := getattr(value, "title", None)) is not None:
            check_title(title, f"{prefix}title")
        return sum(_chars(item, prefix + name) for name, item in vars(value).items())
    if isinstance(value, dict):
        return sum(len(key) + _chars(item, prefix + key[:80]) for key, item in value.items())
    if isinstance(value, list):
        if len(value) > limits.ARRAY_ITEMS:
            raise invalid(
                f"`{where}` must be at most {limits.ARRAY_ITEMS:,} items, not {len(value):,}."
            )
        return sum(1 + _chars(item, f"{where}[{index}]") for index, item in enumerate(value))
    return 0
