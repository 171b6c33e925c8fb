"""Views for ratings and watchlists."""
