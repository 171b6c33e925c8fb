"""Views: pure functions that render a service's result as a card (a Discord message)."""
