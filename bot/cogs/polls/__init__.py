"""Cogs for nominations, ballots and polls."""
