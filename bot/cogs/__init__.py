"""Cogs: slash commands and component handlers that parse input, call a service and send a view."""
