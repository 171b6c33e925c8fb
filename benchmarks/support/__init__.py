"""Data generators, workloads and instruments that the benchmarks share."""
