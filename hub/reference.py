"""The tool reference, from the tools' own declarations: `make reference` writes docs/tools.md."""

from collections.abc import Iterator

from patchdiff_hub.hub.calls import Tool
from patchdiff_hub.hub.catalogue import tools_of
from patchdiff_hub.protocol.refusals import Json

_COMMON = ("workspace", "branch", "agent")
_SECTIONS = {
    "edit": ("Editing", "editing.md"),
    "graph": ("Decision graph", "graph.md"),
    "observed_workspace": ("Observed profiles", "observed-profiles.md"),
}
_INTRODUCTION = """\
# Tool reference

Generated from the declarations by `make reference`. Every tool also takes `workspace`, `branch` and
`agent`. Arguments in **bold** are required, and the scope is what the caller's token needs.
"""


def page() -> str:
    parts = [_INTRODUCTION]
    for profile, (title, manual) in _SECTIONS.items():
        parts.append(
            f"## {title}\n\nProfile `{profile}`. See [{manual}]({manual}) for the rules.\n"
        )
        parts += map(_section, tools_of(profile).values())
    return "\n".join(parts)


def _section(tool: Tool) -> str:
    text = f"### `{tool.name}`\n\n{tool.description} Scope: `{tool.scope}`.\n"
    if rows := "".join(_rows(tool.listing["inputSchema"], "")):
        text += f"\n| Argument | Type | Default | Meaning |\n| --- | --- | --- | --- |\n{rows}"
    return text


def _rows(schema: Json, prefix: str) -> Iterator[str]:
    for name, each in schema.get("properties", {}).items():
        if prefix or name not in _COMMON:
            bold = "**" if name in schema.get("required", ()) else ""
            default = f"`{each['default']}`".lower() if "default" in each else ""
            meaning = each.get("description", "").replace("|", "\\|")
            yield f"| {bold}`{prefix}{name}`{bold} | {_type(each)} | {default} | {meaning} |\n"
            listed = "items" in each
            yield from _rows(each.get("items", each), f"{prefix}{name}{'[]' * listed}.")


def _type(schema: Json) -> str:
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    if "items" in schema:
        return f"list of {_type(schema['items'])}"
    low, high = schema.get("minimum"), schema.get("maximum")
    bounds = f" from {low:,}" if low is not None else ""
    return f"{schema['type']}{bounds}{f' to {high:,}' if high is not None else ''}"


if __name__ == "__main__":
    print(page(), end="")
