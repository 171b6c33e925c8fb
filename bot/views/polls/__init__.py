"""Views for nominations, ballots and polls."""
