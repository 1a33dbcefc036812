"""The bounds of the decision graph. Each name ends in its unit; characters are code points."""

TITLE_CHARS = 10_000
CHANGE_ID_CHARS = 255  # Two of them must fit in one index row of a tombstone.
STRING_CHARS = 262_144
CALL_CHARS = 1_048_576  # All of one call's strings together.
ARRAY_ITEMS = 1_000

AUTHOR_CHARS = 100
SUBJECT_CHARS = 300
BODY_BYTES = 64 * 1024

LEASE_SECONDS = 10.0  # Covers a burst of writes, and is soon over if the writer dies.

# Replies. Each list that is cut says so.
LISTED_NODES = 10_000
SHOWN_EDGES = 1_000  # Each way, in show_node.
SHOWN_COMMITS = 100
RELATED_NODES = 10
DECISIONS_ABOVE_EDGES = 3  # From an outcome, through its action, to the decision, and one to spare.
DECISIONS_ABOVE_NODES = 100

READ_CONNECTIONS = 3  # Of the hub's pool, so that slow graph reads never starve an edit.
