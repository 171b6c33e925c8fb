"""Grids: data frames of cell text, indexed by row number and by column index."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.formats.surveys.ratings_table import build_cell_error
from core.formats.tabular.cells import is_date, is_unrated, parse_score
from core.formats.tabular.rows import Row
from core.recommend.arrays import MAX_STARS, MIN_STARS, Floats


def build_grid(rows: Sequence[Row], columns: Sequence[int]) -> pd.DataFrame:
    cells = [[*map(row.get_cell, columns)] for row in rows]
    return pd.DataFrame(cells, [row.number for row in rows], [*columns], dtype=object)


def parse_star_grid(grid: pd.DataFrame, name: str, scale: int) -> Floats:
    """Return the stars in an array of shape `grid.shape`, with NaN for unrated cells.

    Each distinct text is parsed once. Raise `MatineeError` for the first invalid cell.
    """
    codes, texts = pd.factorize(grid.to_numpy().ravel())
    stars = np.empty(len(texts))
    for code, text in enumerate(texts):
        try:
            stars[code] = parse_stars(text, scale)
        except ValueError as error:
            row_index, column_index = divmod(int(np.argmax(codes == code)), grid.shape[1])
            row_number, column = int(grid.index[row_index]), int(grid.columns[column_index])
            raise build_cell_error(name, row_number, column, text, str(error)) from None
    return stars[codes].reshape(grid.shape)


def parse_stars(text: str, scale: int) -> float:
    """Convert `text` to stars, or to NaN if it is unrated.

    `scale` is the maximum score, unless `text` states its own. Raise `ValueError`, with a message
    for the user, if `text` is not a rating or is out of range.
    """
    if is_unrated(text):
        return np.nan
    score = parse_score(text)
    if score is None and is_date(text):
        raise ValueError("is a date, not a rating. Format the cell as a number and type it again")
    if score is None:
        raise ValueError("is not a rating. Write a number of stars, or leave the cell empty")
    max_score = score.out_of or scale
    if not 0 < score.value <= max_score:
        problem = f"is off the scale of {MIN_STARS} to {max_score}"
        if score.value == 0:
            raise ValueError(f"{problem}. Leave the cell empty if it means unrated")
        if score.value > max_score and not score.out_of:
            raise ValueError(f"{problem}. If the ratings are out of N, add --scale N")
        raise ValueError(problem)
    stars = score.value if max_score == MAX_STARS else score.value * MAX_STARS / max_score
    return max(stars, MIN_STARS)
