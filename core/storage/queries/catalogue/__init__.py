"""Queries on film merges, renames and look-ups."""
