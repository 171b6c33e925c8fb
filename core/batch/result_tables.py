"""Predictions and recommendations, as tables with the command line's columns."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from core.batch.list_request import ListRequest
from core.batch.matched_table import BatchInputs, MatchedTable
from core.errors import ErrorCode, MatineeError
from core.formats.rating_files import read_pairs
from core.formats.surveys.ratings_table import MemberFilmPairs, RatingsTable
from core.member_names import split_name
from core.recommend.arrays import Floats, Ints
from core.recommend.methods import Method

_BLOCK_ROW_COUNT = 100_000


def predict_table(
    inputs: BatchInputs, method: Method, pairs_file: Path | None, name: str | None
) -> Iterator[pd.DataFrame]:
    """Return an iterator of blocks of predictions, one row per member and film.

    The rows are the pairs of `pairs_file` in order or, if it is None, every member with every film.
    If `name` is given, only that member's rows are included.
    """
    table = inputs.read_table()
    pairs = read_pairs(pairs_file) if pairs_file else None
    pair_source = pairs or table
    selected_members = resolve_member_indices(pair_source, name, pairs_file or inputs.ratings_path)
    matched_table = MatchedTable.from_table(table, inputs, [method])
    members = np.array(
        [_get_member_index(table, label) for label in pair_source.members.spellings], int
    )
    films = np.array(
        [matched_table.film_index.resolve_label(label) for label in pair_source.films.spellings],
        int,
    )
    matched_table.report_diagnostics(inputs)
    # Report unknown labels, or a misspelling in the pairs would silently get a prediction.
    new_members = compress(pair_source.members.spellings, members >= len(table.members))
    new_films = compress(pair_source.films.spellings, films >= len(table.films))
    inputs.notify_list("Members found only in the pairs, predicted as unrated", new_members)
    inputs.notify_list("Films found only in the pairs, predicted as unrated", new_films)
    predictor = matched_table.build_predictor(method, table.ratings)
    member_labels = np.array(pair_source.members.spellings, object)
    film_labels = np.array(pair_source.films.spellings, object)
    titles = np.array([matched_table.film_index.entries[film].title for film in films], object)
    actual_ratings = ActualRatings(table)
    return (
        predictor.predict(members[member_indices], films[film_indices]).assign(
            member=_to_object_series(member_labels[member_indices]),
            film=_to_object_series(film_labels[film_indices]),
            title=_to_object_series(titles[film_indices]),
            actual=actual_ratings.lookup_stars(members[member_indices], films[film_indices]),
        )
        for member_indices, film_indices in _iter_pair_blocks(pair_source, selected_members)
    )


def recommend_table(
    inputs: BatchInputs, method: Method, name: str | None, request: ListRequest
) -> pd.DataFrame:
    """Return recommendations for the member called `name`, or for all members if it is None."""
    table = inputs.read_table()
    selected_members = resolve_member_indices(table, name, inputs.ratings_path).tolist()
    if request.seed_title and method is not Method.TASTE:
        raise MatineeError("--like needs the taste method.", ErrorCode.UNSUPPORTED_BY_METHOD)
    # A baseline has no film metadata, so a filtered request loads the dataset as `TASTE` does.
    matched_table = MatchedTable.from_table(
        table, inputs, [Method.TASTE if request.is_filtered else method]
    )
    matched_table.report_diagnostics(inputs)
    options = request.build_options(table, matched_table.film_index)
    predictor = matched_table.build_predictor(method, table.ratings)
    film_lists = [predictor.recommend_films(member, options) for member in selected_members]
    members = np.repeat(selected_members, [len(films) for films in film_lists])
    films = np.array([film for films in film_lists for film in films], int)
    entries = [matched_table.film_index.entries[film] for film in films]
    recommendations = pd.DataFrame(
        {
            "member": _to_object_series([table.members.spellings[member] for member in members]),
            "film": _to_object_series([entry.label for entry in entries]),
            "title": _to_object_series([entry.title for entry in entries]),
            "predicted": predictor.predict(members, films)["predicted"],
        }
    )
    if min_stars := request.filters.min_stars:
        recommendations = recommendations[recommendations["predicted"] >= min_stars]
    if recommendations.empty:
        inputs.notify("No film is left to recommend.")
    return recommendations.assign(rank=recommendations.groupby("member", sort=False).cumcount() + 1)


class ActualRatings:
    """A lookup of the table's observed ratings by member index and film index."""

    def __init__(self, table: RatingsTable) -> None:
        keys = self._pack_keys(table.ratings.raters, table.ratings.films)
        order = keys.argsort()
        self._sorted_keys, self._stars = keys[order], table.ratings.stars[order]

    def lookup_stars(self, members: Ints, films: Ints) -> Floats:
        """Return the rating of each pair `(members[i], films[i])`, or NaN if there is none."""
        keys = self._pack_keys(members, films)
        indices = self._sorted_keys[:-1].searchsorted(keys)
        return np.where(self._sorted_keys[indices] == keys, self._stars[indices], np.nan)

    @staticmethod
    def _pack_keys(members: Ints, films: Ints) -> Ints:
        return members.astype(np.int64) << 32 | films


def _iter_pair_blocks(
    pair_source: MemberFilmPairs | RatingsTable, selected_members: Ints
) -> Iterator[tuple[Ints, Ints]]:
    if isinstance(pair_source, MemberFilmPairs):
        rows = np.isin(pair_source.member_indexes, selected_members)
        yield pair_source.member_indexes[rows], pair_source.film_indexes[rows]
        return
    film_count = len(pair_source.films)
    step = max(1, _BLOCK_ROW_COUNT // film_count)
    for start in range(0, len(selected_members), step):
        members = selected_members[start : start + step]
        yield members.repeat(film_count), np.tile(np.arange(film_count), len(members))


def _get_member_index(table: RatingsTable, name: str) -> int:
    """Return the index of `name`. All unknown names share the index `len(table.members)`."""
    index = table.members.find(name)
    return len(table.members) if index is None else index


def resolve_member_indices(
    table: MemberFilmPairs | RatingsTable, name: str | None, source: Path
) -> Ints:
    """Return the index of the member called `name`, or all indices if `name` is None.

    `name` may be one word of a member's name. Raise `MatineeError`, with suggestions, unless it
    matches exactly one member.
    """
    if name is None:
        return np.arange(len(table.members))
    if (index := table.members.find(name)) is not None:
        return np.array([index])
    names = table.members.spellings
    matches = [
        index
        for index, member_name in enumerate(names)
        if name.casefold() in split_name(member_name)
    ]
    if len(matches) == 1:
        return np.array(matches)
    suggestions = [names[index] for index in matches[:5]]
    suggestions = suggestions or get_close_matches(name, names[:10_000]) or names[:5]
    raise MatineeError(
        f"{source} has no member {name!r}. Among its members: {', '.join(map(repr, suggestions))}.",
        ErrorCode.MEMBER_NOT_FOUND,
    )


def _to_object_series(values: Sequence[str] | np.ndarray) -> pd.Series[str]:
    """Wrap `values` with dtype object, so that pandas does not validate and copy each string."""
    return pd.Series(values, dtype=object)
