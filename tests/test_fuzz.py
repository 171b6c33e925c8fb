"""A short, seeded run of `python -m benchmarks.fuzz`."""

import random

import pytest

from tests.support.fuzzing import VALID_OUTCOMES, FuzzTargets, classify_outcome


@pytest.mark.parametrize("name", ["surveys", "exports", "titles", "times", "buttons"])
def test_spoiled_input_is_read_or_refused_in_one_line(dataset, tmp_path, name):
    generate_input, read = FuzzTargets(dataset.catalogue, tmp_path, random.Random(1)).get_targets()[
        name
    ]
    examples = {
        classify_outcome(read, fuzz_input): fuzz_input
        for fuzz_input in (generate_input() for _ in range(200))
    }
    assert {
        result: fuzz_input
        for result, fuzz_input in examples.items()
        if result not in VALID_OUTCOMES
    } == {}
    assert "read" in examples
