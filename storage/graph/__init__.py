"""The decision graph in PostgreSQL."""
