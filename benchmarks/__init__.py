"""Accuracy, speed and load measurements. See docs/benchmarks."""
