"""The prediction methods that a user can select."""

from enum import StrEnum


class Method(StrEnum):
    TASTE = "taste"
    TEXTBOOK = "textbook"
    MEAN_OF_MEANS = "mean-of-means"
