"""Who decides: the workspace, branch and listener actors, and their supervisor."""
