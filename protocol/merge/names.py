"""The names that a text declares, and where it uses them."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from patchdiff_hub.protocol.merge.changes import Text
from patchdiff_hub.protocol.merge.grammar import (
    CLASSES,
    FUNCTIONS,
    WRAPPERS,
    ancestors,
    in_function,
    matches,
    text_of,
    types,
)
from patchdiff_hub.protocol.symbols import Source

_OWNERS = ("definition", "variable", "assignment", "import", "entry", "item", "part")
_MAY_REPEAT = {("go", "init")}
_IMPORTS = types("""
    import_from_statement import_statement use_declaration namespace_use_declaration
""")
_IDENTIFIERS = types("""
    identifier type_identifier package_identifier namespace_identifier constant name word
    shorthand_property_identifier variable_name property_identifier field_identifier
    private_property_identifier
""")
# A node type that reaches into an object, and its fields for the object and the member.
_MEMBERS = {
    "attribute": ("object", "attribute"),
    "member_expression": ("object", "property"),
    "selector_expression": ("operand", "field"),
    "field_expression": ("value", "field"),
    "field_access": ("object", "field"),
    "method_invocation": ("object", "name"),
    "member_access_expression": ("expression", "name"),
    "member_call_expression": ("object", "name"),
    "scoped_call_expression": ("scope", "name"),
    "scoped_identifier": ("path", "name"),
    "qualified_type": ("package", "name"),
    "call": ("receiver", "method"),
}
_SELF = frozenset(["self", "cls", "this", "$this", "Self", "static"])
_IMPLICIT_SELF = ("java", "csharp", "cpp", "ruby")
# Node types that bind the identifiers directly under them, except in the fields listed after.
_BINDERS = types("""
    parameters lambda_parameters typed_parameter default_parameter typed_default_parameter
    list_splat_pattern dictionary_splat_pattern pattern_list tuple_pattern as_pattern_target
    for_statement for_in_clause for_in_statement named_expression assignment formal_parameters
    required_parameter optional_parameter variable_declarator parameter_declaration parameter
    formal_parameter let_declaration closure_parameters method_parameters block_parameters
    init_declarator arrow_function catch_clause
""")
_NOT_BOUND = ("value", "right", "type", "body")


@dataclass(frozen=True, slots=True)
class Declaration:
    name: str
    detail: str  # Declarations clash if both name and detail are equal.
    kind: str
    line: int
    node: Node

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.detail


def declarations(text: Text, start: int = 0, end: int | None = None) -> list[Declaration]:
    """What is declared on these lines, whose names must be unique in their blocks."""
    source = text.parse()
    if source is None:
        return []
    first, last = (0, len(source.data)) if end is None else text.byte_range(start, end)
    found = {}
    for match in matches(source, first, last) if first < last else ():
        if "name" not in match or not first <= (name := match["name"][0]).start_byte < last:
            continue
        kind = next(kind for kind in _OWNERS if kind in match)
        node = match[kind][0]
        if kind == "assignment" and in_function(node):
            continue
        spelling, detail = _spell(source, node, name, match.get("detail", []))
        if spelling != "_" and (source.language, spelling) not in _MAY_REPEAT:
            found[name] = Declaration(spelling, detail, kind, name.start_point.row, node)
    return list(found.values())


def _spell(source: Source, owner: Node, name: Node, details: list[Node]) -> tuple[str, str]:
    """A declaration's name and detail, without what does not tell two apart."""
    if source.language in ("c", "cpp"):
        while inner := name.child_by_field_name("declarator"):
            if name.type == "function_declarator":
                # A prototype may stand beside the definition, and C++ has overloads.
                details = name.named_children[1:] if source.language == "cpp" else []
                is_prototype = owner.type != "function_definition"
                details += owner.children[-1:] if is_prototype else []
            name = inner
    spelling = text_of(source, name).strip().strip("\"'`")
    if owner.type == "import_spec":
        spelling = re.sub(r"[/.]v\d+$", "", spelling).rpartition("/")[2]
    detail = " ".join(_signature(source, node) for node in details)
    return spelling, "" if detail == spelling else detail


def _signature(source: Source, node: Node) -> str:
    """A detail's text. Of a parameter list only the types count."""
    if "parameter" not in node.type:
        return text_of(source, node)
    words = (text_of(source, child).partition("=")[0] for child in node.named_children)
    if source.language in ("java", "csharp", "cpp"):
        words = (re.sub(r"(?<=[\s*&])\w+\s*$", "", word) for word in words)
    return f"({','.join(''.join(word.split()) for word in words)})"


def block_of(source: Source, declaration: Declaration) -> Hashable:
    """Something equal for declarations that share a namespace."""
    block = next((n for n in ancestors(declaration.node) if n.type not in WRAPPERS), None)
    if block and (outer := block.parent) and outer.type == "impl_item" and outer.parent:
        header = source.data[outer.start_byte : block.start_byte]
        return outer.parent.id, header  # A type's `impl` blocks add up.
    return block and block.id


def reach(declaration: Declaration) -> str | None:
    """Who can name it: "file" or "class". None for keys and local names."""
    outer = [node.type for node in ancestors(declaration.node)]
    is_import = not _IMPORTS.isdisjoint(outer) or declaration.node.type == "enumerator"
    if declaration.kind in ("entry", "item", "part") and not is_import:
        return None
    if not FUNCTIONS.isdisjoint(outer):
        return None
    has_receiver = declaration.node.child_by_field_name("receiver") is not None
    return "class" if has_receiver or not CLASSES.isdisjoint(outer) else "file"


def uses(text: Text, name: str, scope: str) -> list[int]:
    """The lines that use a name of the file, or a member of their own class, by that name."""
    source = text.parse()
    if source is None:
        return []
    used, shadowed = [], set()
    for node in _occurrences(source, name):
        functions = [outer.id for outer in ancestors(node) if outer.type in FUNCTIONS]
        if _binds(node):
            shadowed.update(functions[:1])
        elif (owner := _owner(source, node)) is None:
            if scope == "file" or source.language in _IMPLICIT_SELF:
                used.append((node.start_point.row, functions))
        elif scope == "class" and (owner in _SELF or owner == _receiver(source, node)):
            used.append((node.start_point.row, []))
    return [line for line, functions in used if shadowed.isdisjoint(functions)]


def identifier_at(source: Source, start: int, end: int) -> Node | None:
    node = source.tree.root_node.named_descendant_for_byte_range(start, end)
    return node if node and node.type in _IDENTIFIERS and node.byte_range == (start, end) else None


def _occurrences(source: Source, name: str) -> Iterator[Node]:
    for found in re.finditer(rb"(?<!\w)%s(?!\w)" % re.escape(name.encode()), source.data):
        if node := identifier_at(source, *found.span()):
            yield node
        elif source.language == "python" and (node := _exported(source, *found.span())):
            yield node


def _exported(source: Source, start: int, end: int) -> Node | None:
    """The string at these bytes, if `__all__` lists it."""
    node = source.tree.root_node.named_descendant_for_byte_range(start, end)
    if node is None or node.type != "string_content" or node.byte_range != (start, end):
        return None
    statement = next((n for n in ancestors(node) if n.type == "expression_statement"), None)
    return node if statement and source.data.startswith(b"__all__", statement.start_byte) else None


def _binds(node: Node) -> bool:
    parent = node.parent
    if parent and parent.type == "expression_list" and (outer := parent.parent):
        return outer.child_by_field_name("left") == parent and outer.type != "assignment_statement"
    if parent is None or parent.type not in _BINDERS:
        return False
    if parent.type == "variable_declarator":
        return parent.child_by_field_name("name") == node
    return all(parent.child_by_field_name(field) != node for field in _NOT_BOUND)


def _owner(source: Source, node: Node) -> str | None:
    """The object that an identifier is a member of, "" for a mere label, None for a free name."""
    parent = node.parent
    if parent and (fields := _MEMBERS.get(parent.type)):
        owner, member = map(parent.child_by_field_name, fields)
        if member == node and (owner or parent.child_count > 2):
            return text_of(source, owner or parent.children[0])
    if parent and parent.type == "keyword_argument" and parent.child_by_field_name("name") == node:
        return ""
    return (
        ""
        if node.type.endswith(("property_identifier", "field_identifier"))
        and (node.type != "shorthand_property_identifier")
        else None
    )


def _receiver(source: Source, node: Node) -> str | None:
    """What the enclosing Go method calls its object."""
    for outer in ancestors(node):
        if outer.type == "method_declaration" and (found := outer.child_by_field_name("receiver")):
            return text_of(source, found).strip("()").partition(" ")[0]
    return None
