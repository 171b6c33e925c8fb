"""Predictions for a file of ratings, without Discord."""
