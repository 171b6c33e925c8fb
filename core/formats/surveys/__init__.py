"""Tables of several members' ratings: surveys, long tables and sheets of predictions."""
