"""Cogs for importing a club's spreadsheet."""
