"""Cogs for importing and exporting ratings."""
