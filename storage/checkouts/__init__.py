"""Checkouts: directories outside the root that hold what a save would give. It all blocks.

`patchdiff run` imports `slots` and `environment`, so this module stays empty.
"""
