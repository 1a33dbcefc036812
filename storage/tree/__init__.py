"""The working tree: confined paths, reads, search, and the file half of a save. All of it blocks."""

from patchdiff_hub.storage.tree.files import DiskFile
from patchdiff_hub.storage.tree.root import Tree

__all__ = ["DiskFile", "Tree"]
