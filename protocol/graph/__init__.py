"""The decision graph's words and rules."""
