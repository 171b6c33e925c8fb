"""Test helpers, fakes and data builders. The benchmarks use some of them too."""
