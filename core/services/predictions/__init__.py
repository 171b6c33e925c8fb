"""Predictions, biases and recommendations."""
