"""Cogs for following Letterboxd diaries."""
