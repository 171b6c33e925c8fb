"""Views for club statistics: top films, leaderboards and the year in review."""
