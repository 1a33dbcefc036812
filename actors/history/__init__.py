"""Work on a workspace's log: reading it, reverting from it, and archiving it."""
