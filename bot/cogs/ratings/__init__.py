"""Cogs for ratings and watchlists."""
