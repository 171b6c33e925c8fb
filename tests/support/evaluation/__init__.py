"""Data splits and metrics that tests share with the benchmarks."""
