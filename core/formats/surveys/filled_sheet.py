"""A survey whose empty cells are filled with predictions."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from core.recommend.arrays import Bools, Floats


class Axis(NamedTuple):
    """The labels and biases of the members or films along one axis of a sheet."""

    heading: str
    labels: list[str]
    biases: Floats


@dataclass(frozen=True, slots=True)
class FilledSheet:
    """A matrix of ratings and predictions, on the survey's own scale.

    `values` and `is_predicted` have shape (len(rows.labels), len(columns.labels)).
    """

    rows: Axis
    columns: Axis
    values: Floats
    is_predicted: Bools
    mean: float

    def transpose(self) -> Self:
        return type(self)(self.columns, self.rows, self.values.T, self.is_predicted.T, self.mean)
