"""A tool's JSON Schema, as a list that a person can read."""

from collections.abc import Iterator
from typing import NamedTuple

from patchdiff_hub.protocol.refusals import Json

COMMON = ("workspace", "branch", "agent")


class Argument(NamedTuple):
    name: str  # A nested one reads `edits[].path`.
    kind: str
    required: bool
    default: str
    meaning: str


def described(schema: Json, prefix: str = "") -> Iterator[Argument]:
    """Its arguments at every depth, less those that all tools take."""
    for name, each in schema.get("properties", {}).items():
        if prefix or name not in COMMON:
            default = f"`{each['default']}`".lower() if "default" in each else ""
            required = name in schema.get("required", ())
            yield Argument(
                prefix + name, _kind(each), required, default, each.get("description", "")
            )
            yield from described(
                each.get("items", each), f"{prefix}{name}{'[]' * ('items' in each)}."
            )


def _kind(schema: Json) -> str:
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    if "items" in schema:
        return f"list of {_kind(schema['items'])}"
    bounds = {"from": schema.get("minimum"), "to": schema.get("maximum")}
    return " ".join(
        [schema["type"], *(f"{word} {n:,}" for word, n in bounds.items() if n is not None)]
    )
