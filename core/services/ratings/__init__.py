"""Services for ratings, quick rating and marks such as the watchlist."""
