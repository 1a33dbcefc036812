"""A workspace's log, in the hot tables and the archives: reading it and keeping it small.

It all blocks.
"""
