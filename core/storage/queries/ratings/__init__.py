"""Queries on ratings, marks and viewings."""
