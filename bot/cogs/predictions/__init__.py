"""Cogs for predictions, biases and recommendations."""
