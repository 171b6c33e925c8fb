"""A pytest mark for tests that need more films or facts than the starter has."""

import pytest

with_reference_catalogue = pytest.mark.parametrize("dataset", ["reference"], indirect=True)
"""Loads the `dataset` fixture from `reference-catalogue.zip`. The test is skipped without it."""
