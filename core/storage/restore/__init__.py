"""Replaying the journal on a restored backup."""
