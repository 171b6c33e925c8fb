"""Queries on polls, votes and nominations."""
