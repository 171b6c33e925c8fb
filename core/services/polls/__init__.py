"""Services for nominations, ballots, polls and votes."""
