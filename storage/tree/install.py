"""The file half of an all-or-nothing save.

Under `lock_root`, and with the steps already in a journal: `stage`, then `install` or `undo` as
often as need be, then `clean`. Each of the last three can be killed anywhere and run again.

A file enters the tree by changing places with the one that was there, which waits in its slot
until `clean`. So it can be checked after the exchange, when no one can open it any more, and put
back if a person wrote to it at the last moment. As with git, a file that has other hard links
parts from them, and a directory that a deletion empties is removed.
"""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from patchdiff_hub.protocol.limits import FILE_BYTES
from patchdiff_hub.storage.tree import renames
from patchdiff_hub.storage.tree.names import spelled_as_on_disk
from patchdiff_hub.storage.tree.root import Tree
from patchdiff_hub.storage.tree.shelves import Shelves, Slot, Write, is_real_directory
from patchdiff_hub.storage.tree.stamps import read_regular
from patchdiff_hub.storage.tree.writing import (
    adopt,
    lock_root,
    make_directory,
    refusing_failures,
    state_directory,
)

__all__ = [
    "Step",
    "Write",
    "adopt",
    "clean",
    "entered",
    "install",
    "lock_root",
    "stage",
    "state_directory",
    "undo",
]

_FOREIGN = b"not a regular file of the root"
_OLD_MODE = b" with its old mode"


class Step(NamedTuple):
    """SHA-256 of a file's bytes on each side of the save, or None for no file."""

    path: str
    before: bytes | None
    after: bytes | None


def stage(tree: Tree, save_id: str, writes: Sequence[Write]) -> None:
    """Put every new file durably on disk, out of sight. A refusal leaves nothing behind."""
    shelves = Shelves(tree, save_id, (write.path for write in writes))
    try:
        shelves.fill(writes)
    except BaseException:
        with suppress(OSError):
            shelves.remove()
        raise


def install(tree: Tree, save_id: str, steps: Sequence[Step]) -> list[str]:
    """Durably bring each file from `before` to `after`, and return the paths where it could not.

    Those were changed by someone else, or their staged files were removed. After a refusal some
    files may be installed, so call `undo`.
    """
    shelves = Shelves(tree, save_id, (step.path for step in steps))
    slots = shelves.slots()
    left_alone = []
    for step in _deletions_first(steps):
        with refusing_failures(step.path):
            slot = slots.get(step.path)
            done = _Exchange(tree, step, slot).install() if slot else _looks_done(tree, step)
        if not done:
            left_alone.append(step.path)
    with refusing_failures(str(tree.root)):
        shelves.sync()
    return sorted(left_alone)


def undo(tree: Tree, save_id: str, steps: Sequence[Step]) -> None:
    """Durably put back what `install` displaced, wherever the file is still as it left it."""
    shelves = Shelves(tree, save_id, (step.path for step in steps))
    slots = shelves.slots()
    for step in reversed(_deletions_first(steps)):
        if step.path in slots:
            with refusing_failures(step.path):
                _Exchange(tree, step, slots[step.path]).undo()
    with refusing_failures(str(tree.root)):
        shelves.sync()


def entered(tree: Tree, save_id: str, steps: Sequence[Step]) -> set[str]:
    """The paths where the save has displaced the old file, whatever a person did there since.

    Ask after `install` or `undo`, and before `clean`.
    """
    with refusing_failures(str(tree.root)):
        slots = Shelves(tree, save_id, (step.path for step in steps)).slots()
        return {
            step.path
            for step in steps
            if (
                _Exchange(tree, step, slots[step.path]).has_entered()
                if step.path in slots
                else _looks_done(tree, step)
            )
        }


def clean(tree: Tree, save_id: str, steps: Sequence[Step]) -> None:
    """Remove all that the save left beside its result. After this there is no `undo`."""
    shelves = Shelves(tree, save_id, (step.path for step in steps))
    with refusing_failures(str(tree.root)):
        slots = shelves.slots()
        for step in steps:
            if slot := slots.get(step.path):
                was_deleted = step.after is None and os.path.lexists(slot.file)
                levels = step.path.count("/") if was_deleted else slot.new_directories
                _remove_empty_parents(tree.root / step.path, levels)
        shelves.remove()
        shelves.sync()


class _Exchange:
    """One path and its slot. Undoing is installing with the two sides reversed."""

    def __init__(self, tree: Tree, step: Step, slot: Slot) -> None:
        self._target = tree.root / step.path
        self._parents = [tree.root / parent for parent in reversed(Path(step.path).parents)]
        self._slot = slot
        self._hollow = slot.file.with_suffix(".directory")
        self._after = step.after
        # Where only the mode changes, it is the mode that tells the two sides apart.
        self._mode = slot.mode if step.before == step.after else None
        self._before = step.before + _OLD_MODE if step.before and self._mode else step.before
        renames.mend(slot.file)

    def install(self) -> bool:
        in_tree, in_slot = self._states()
        if in_tree == self._after:
            return not self._restore_stranger(in_slot)
        return (in_tree, in_slot) == (self._before, self._after) and self._replace(in_tree)

    def undo(self) -> None:
        in_tree, in_slot = self._states()
        if in_tree == self._before:
            self._restore_stranger(in_slot)
        elif in_tree == self._after and in_slot != self._after:
            original_is_lost = in_slot is None and self._before is not None
            if not original_is_lost:
                self._replace(in_tree)
        if self._hollow.exists() and not os.path.lexists(self._target):
            renames.move(self._hollow, self._target)
        _remove_empty_parents(self._target, self._slot.new_directories)

    def has_entered(self) -> bool:
        in_tree, in_slot = self._states()
        if in_slot is None and None not in (self._before, self._after):  # Someone emptied the slot.
            return in_tree == self._after
        return in_slot != self._after

    def _states(self) -> tuple[bytes | None, bytes | None]:
        return _state(self._target, self._mode), _state(self._slot.file, self._mode)

    def _restore_stranger(self, in_slot: bytes | None) -> bool:
        """A crash just after an exchange can leave a person's last-moment write in the slot."""
        is_stranger = in_slot not in (None, self._before, self._after)
        if is_stranger:
            self._trade(_state(self._target) is not None)
        return is_stranger

    def _replace(self, expected: bytes | None) -> bool:
        try:
            self._trade(expected is not None)
            displaced = _state(self._slot.file, self._mode)
            if displaced == expected:
                return True
            self._trade(os.path.lexists(self._target))
        except (FileExistsError, FileNotFoundError, NotADirectoryError):
            pass  # Someone made or removed it since the check.
        return False

    def _trade(self, target_exists: bool) -> None:
        if not target_exists:
            self._make_room()
            renames.move(self._slot.file, self._target)
        elif os.path.lexists(self._slot.file):
            renames.swap(self._slot.file, self._target)
        else:
            renames.move(self._target, self._slot.file)

    def _make_room(self) -> None:
        for parent in self._parents:
            if not os.path.lexists(parent):
                make_directory(parent)
        if _is_hollow(self._target):
            renames.move(self._target, self._hollow)


def _looks_done(tree: Tree, step: Step) -> bool:
    """For a step whose shelf is gone. A change of mode alone cannot be confirmed."""
    return _state(tree.root / step.path) == step.after != step.before


def _deletions_first(steps: Sequence[Step]) -> list[Step]:
    """They make way for a directory in a file's place, the reverse, and a change of case."""
    return sorted(steps, key=lambda step: step.after is not None)


def _state(file: Path, new_mode: int | None = None) -> bytes | None:
    if os.path.realpath(file) != str(file):
        return _FOREIGN
    try:
        mode = file.lstat().st_mode
        if stat.S_ISDIR(mode) or not spelled_as_on_disk(str(file.parent), file.name):
            return None
        if not stat.S_ISREG(mode):
            return _FOREIGN
        digest = sha256(read_regular(str(file), FILE_BYTES + 1)).digest()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return digest if new_mode in (None, mode) else digest + _OLD_MODE


def _is_hollow(directory: Path) -> bool:
    """Whether it is a directory with nothing in it but others like it."""
    return is_real_directory(directory) and all(map(_is_hollow, directory.iterdir()))


def _remove_empty_parents(file: Path, levels: int) -> None:
    for parent in file.parents[:levels]:
        if is_real_directory(parent):
            with suppress(OSError):
                parent.rmdir()
