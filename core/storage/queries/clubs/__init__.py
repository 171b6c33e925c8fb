"""Queries on clubs and their members."""
