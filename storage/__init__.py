"""What lasts: PostgreSQL, the working tree and the archives."""
