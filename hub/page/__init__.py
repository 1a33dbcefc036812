"""The hub's side of the page in `hub/static`: its files, signing in, and diffs to be drawn."""
