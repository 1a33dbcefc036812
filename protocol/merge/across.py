"""What one change does to names, for warnings that reach across files."""

from patchdiff_hub.protocol.merge.changes import Text, changes
from patchdiff_hub.protocol.merge.checks import declared
from patchdiff_hub.protocol.merge.names import declarations, reach
from patchdiff_hub.protocol.merge.uses import identifier_at, identifiers
from patchdiff_hub.protocol.merge.words import shift

_DEFINITIONS = ("definition", "variable", "assignment")


def removed_names(path: str, before: str, after: str) -> set[str]:
    """The top-level names and class members that `before` defines and `after` does not.

    Names are bare, without their class. Imports are not definitions.
    """
    old, new = Text(path, before), Text(path, after)
    if old.language is None or not (lost := shift(changes(old, new)).lost):
        return set()
    found = declared(lost, set(lost), old=True)
    names = {each.name for each, _ in found if each.kind in _DEFINITIONS and reach(each)}
    if not names or new.parse() is None:
        return set()
    return names - {each.name for each in declarations(new) if each.name in names and reach(each)}


def newly_used(path: str, before: str, after: str) -> set[str]:
    """The identifiers that the change added to code, other than by defining them."""
    old, new = Text(path, before), Text(path, after)
    if new.language is None or not (gained := shift(changes(old, new)).gained):
        return set()
    source = new.parse()
    if source is None:
        return set()
    used = set()
    for change in {change for found in gained.values() for change in found}:
        for word in identifiers(source, *new.byte_range(change.new_start, change.new_end)):
            name = word[0].decode()
            if name in gained and name not in used and identifier_at(source, *word.span()):
                used.add(name)
    found = declared(gained, used, old=False)
    return used - {each.name for each, _ in found if each.kind in _DEFINITIONS}
