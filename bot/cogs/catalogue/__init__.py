"""Cogs for looking up and adding films, and for automatic catalogue updates."""
