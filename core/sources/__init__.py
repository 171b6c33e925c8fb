"""Clients of external services, and the HTTP client that they share."""
