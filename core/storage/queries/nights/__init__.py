"""Queries on movie nights."""
