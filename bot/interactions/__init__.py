"""Interaction infrastructure: routing, responses, error reporting and shared command options."""
