"""The log as a whole: the form of its archives, replaying it, and following a line through it."""
