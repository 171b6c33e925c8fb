"""Fuzz the project's input parsers with mutated input, for a fixed time each.

A parser must return a valid result or raise a one-line `MatineeError` within
`tests.support.fuzzing.MAX_CPU_SECONDS`.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from core.datasets.store import load_installed_dataset
from tests.support.fuzzing import VALID_OUTCOMES, FuzzTargets, classify_outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="the duration for each parser")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    counts: dict[str, Counter[str]] = {}
    with tempfile.TemporaryDirectory() as directory:
        catalogue = load_installed_dataset(Path(directory)).catalogue
        fuzz_targets = FuzzTargets(catalogue, Path(directory), random.Random(options.seed))
        for name, (generate_input, read) in fuzz_targets.get_targets().items():
            counts[name], deadline = Counter(), time.monotonic() + options.seconds
            while time.monotonic() < deadline:
                result = classify_outcome(read, fuzz_input := generate_input())
                if result not in (*VALID_OUTCOMES, *counts[name]):
                    print(f"{name}: {result}, on {fuzz_input!r}")
                counts[name][result] += 1
    fault_count = sum(
        n
        for outcome_counts in counts.values()
        for result, n in outcome_counts.items()
        if result not in VALID_OUTCOMES
    )
    print(json.dumps({"faults": fault_count, **counts, "seed": options.seed}))
    sys.exit(bool(fault_count))


if __name__ == "__main__":
    main()
