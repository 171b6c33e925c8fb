"""Caveats for the baseline prediction methods: out-of-range values and missing biases."""

from core.recommend.arrays import MAX_STARS, MIN_STARS
from core.recommend.methods import Method


def describe_out_of_range(method: Method, *stars: float) -> str | None:
    """Return a caveat if any of `stars` is outside `MIN_STARS` to `MAX_STARS`, or else None."""
    if all(MIN_STARS <= value <= MAX_STARS for value in stars):
        return None
    if method is Method.TEXTBOOK:
        return "Ratings start at ½, but the textbook method lets its sum go down to 0."
    return f"Ratings run from ½ to 5, but the {method} method adds up its parts without a cap."


def describe_missing_bias(method: Method, cause: str) -> str:
    return f"{cause}, and the {method} method knows only ratings here, so that bias counts as 0."
