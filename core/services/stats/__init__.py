"""Statistics: a club's top films, its leaderboards and the year in review."""
