"""The whole log of a workspace: the hot tables and the archives, read as one. It all blocks."""
