"""Queries on imports, diaries and club sheets."""
