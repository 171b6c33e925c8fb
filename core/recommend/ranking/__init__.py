"""Ranking films for a member or a group."""
