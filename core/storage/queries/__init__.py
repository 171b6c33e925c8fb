"""SQL queries, by subject."""
