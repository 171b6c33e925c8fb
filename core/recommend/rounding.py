"""Rounding for display: half-up rounding, and rounding of terms that preserves their sum."""

from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal


def round_half_up(value: float, decimals: int = 0) -> float:
    """Round halves away from zero. `round` and `format` give 3.2 for 3.25 but 3.8 for 3.75."""
    # Six decimals remove the representation error of a float32, in which 3.35 is 3.3499999.
    return float(Decimal(f"{value:.6f}").quantize(Decimal(10) ** -decimals, ROUND_HALF_UP))


def round_parts(parts: Sequence[float]) -> list[float]:
    """Round each of `parts` to two decimals so that they add up to their rounded sum.

    This is the largest remainder method: the part closest to rounding the other way is adjusted
    by 0.01. `parts[0]`, the global mean, is never adjusted, so it is the same in every sum.
    """
    hundredths = [*map(_to_hundredths, parts)]
    while rounding_error := _to_hundredths(sum(parts)) - sum(hundredths):
        step = 1 if rounding_error > 0 else -1
        nearest_index = max(
            range(1, len(parts)), key=lambda i: step * (parts[i] * 100 - hundredths[i])
        )
        hundredths[nearest_index] += step
    return [value / 100 for value in hundredths]


def _to_hundredths(value: float) -> int:
    return round(round_half_up(value, 2) * 100)
