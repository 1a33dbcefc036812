"""Graphs on their way in and out: imports, exports, ops, claims and documents."""
