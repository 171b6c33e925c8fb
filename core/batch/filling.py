"""Matrix completion: filling the blank cells of a ratings table with predictions."""

import numpy as np

from core.batch.matched_table import BatchInputs, MatchedTable
from core.batch.result_tables import ActualRatings, resolve_member_indices
from core.errors import ErrorCode, MatineeError
from core.formats.surveys.filled_sheet import Axis, FilledSheet
from core.formats.tabular.cells import unescape_formula
from core.formats.tabular.hints import FilmAxis
from core.recommend.arrays import MAX_STARS
from core.recommend.methods import Method

MAX_GRID_CELLS = 10_000_000


def fill_sheet(
    inputs: BatchInputs, method: Method, name: str | None, max_cells: int = MAX_GRID_CELLS
) -> FilledSheet:
    """Fill the blank cells of the member called `name`, or of all members if it is None.

    The result keeps a survey's orientation and the input's rating scale. Raise `MatineeError` if
    members times films exceeds `max_cells`.
    """
    table = inputs.read_table()
    members, films = (
        resolve_member_indices(table, name, inputs.ratings_path),
        np.arange(len(table.films)),
    )
    shape = len(members), len(films)
    if len(members) * len(films) > max_cells:
        raise MatineeError(
            f"{len(members):,} members by {len(films):,} films is more than {max_cells:,} cells, "
            "which is the limit. Choose one with --member.",
            ErrorCode.FILE_TOO_LARGE,
        )
    matched_table = MatchedTable.from_table(table, inputs, [method])
    matched_table.report_diagnostics(inputs)
    member_indices, film_indices = members.repeat(len(films)), np.tile(films, len(members))
    scale_factor = inputs.hints.scale / MAX_STARS
    predictions = (
        matched_table.build_predictor(method, table.ratings).predict(member_indices, film_indices)
        * scale_factor
    )
    predicted, member_bias, film_bias = (
        predictions[column].to_numpy().reshape(shape)
        for column in ("predicted", "member_bias", "film_bias")
    )
    actual = (
        ActualRatings(table).lookup_stars(member_indices, film_indices).reshape(shape)
        * scale_factor
    )
    is_blank = np.isnan(actual)
    sheet = FilledSheet(
        Axis(
            "Member",
            [unescape_formula(table.members.spellings[member]) for member in members],
            member_bias[:, 0],
        ),
        Axis("Film", [*map(unescape_formula, table.films.spellings)], film_bias[0]),
        # Round away the floating-point error of rescaling, which turns 7 into 7.000000000000001.
        np.where(is_blank, predicted, actual).round(6),
        is_blank,
        predictions["mean"].iloc[0],
    )
    film_axis = table.film_axis or inputs.hints.film_axis
    return sheet if film_axis is FilmAxis.COLUMNS else sheet.transpose()
