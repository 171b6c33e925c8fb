"""Scoring and ranking of a catalogue's films for a search query.

A score is roughly a log probability: `popularity_weight * log_popularity - cost`, where the cost
sums a penalty for each difference between the query and the title. Ten times the rating count
offsets a cost of about 2. Scores do not depend on the size of the catalogue, so those from several
catalogues are comparable.
"""

from collections.abc import Callable, Iterator

import numpy as np

from core.catalogue.catalogue import Catalogue
from core.recommend.arrays import Floats, Ints
from core.search import fuzzy_prefix
from core.search.query_parser import ParsedQuery

# The cost of a phrase by its start boundary (rows) and end boundary (columns).
_PHRASE_COST = np.array(
    [  # INSIDE WORD PART TITLE
        [np.inf] * 4,  # INSIDE
        [10.0, 7.5, 7.0, 7.0],  # WORD
        [8.0, 6.5, 4.0, 4.0],  # PART
        [6.5, 5.0, 3.0, 0.0],  # TITLE
        [7.5, 6.0, 4.0, 1.0],  # FOREIGN_ARTICLE
        [6.7, 5.2, 3.2, 0.5],  # ARTICLE
    ],
    np.float32,
)
_OTHER_TITLE_COST = 1.0
_EXTRA_WORD_COST = 3.0
_EDIT_DISTANCE_COST = np.array([0.0, 8.0, 12.0, 15.0], np.float32)  # Indexed by edit distance.

_SCATTERED_COST = 9.0  # The words are in the title, but not as one phrase.
_WORD_COST = np.array([2.0, 0.0, 0.0, 0.0], np.float32)  # Indexed by end boundary.
_WORD_EDIT_COST = 3.5
_MISSING_WORD_COST = 10.0

_YEAR_COST = np.array([0.0, 2.5, 8.0], np.float32)  # For a difference of 0, 1 and more years.
_UNKNOWN_YEAR_COST = 2.0
_PARTIAL_YEAR_COST = 4.0

_POPULARITY_WEIGHT = 0.8  # People look for obscure films more often than they rate them.
_POPULARITY_WEIGHT_WITH_YEAR = 0.4  # A query with a year targets one film, even an obscure one.

# Each search stage is slower than the previous one, and is skipped if a film exceeds its score.
_SKIP_FUZZY_PHRASES_SCORE = -10.0
_SKIP_FUZZY_TITLES_SCORE = -16.0
# An exact match of a less popular title may itself be a typo: "dark night", "iron men".
_SKIP_FUZZY_LOG_POPULARITY = -3.0

Costs = tuple[Ints, Floats]
"""Catalogue rows, possibly with duplicates, and the cost of each."""

Scores = tuple[Ints, Floats]


def find_top_rows(
    catalogue: Catalogue, parsed_queries: list[ParsedQuery], limit: int
) -> dict[int, float]:
    """Return the scores of the best `limit` rows, keyed by row, in descending order of score.

    If `parsed_queries` is empty, the score is the log popularity.
    """
    if not len(catalogue) or limit < 1:
        return {}
    if not parsed_queries:
        return _select_top_scores(np.arange(len(catalogue)), catalogue.log_popularity, limit)
    has_year = any(
        parsed_query.years and len(parsed_query.years) == 1 for parsed_query in parsed_queries
    )
    popularity_weight = _POPULARITY_WEIGHT_WITH_YEAR if has_year else _POPULARITY_WEIGHT

    def run_search(
        search_strategy: Callable[[Catalogue, ParsedQuery], Iterator[Costs]],
    ) -> list[Scores]:
        return [
            (rows, _compute_scores(catalogue, parsed_query, rows, costs, popularity_weight))
            for parsed_query in parsed_queries
            for rows, costs in search_strategy(catalogue, parsed_query)
            if len(rows)
        ]

    scored_rows = run_search(_search_exact)
    if not _has_match_above(
        catalogue, scored_rows, _SKIP_FUZZY_PHRASES_SCORE, _SKIP_FUZZY_LOG_POPULARITY
    ):
        scored_rows += run_search(_search_fuzzy_phrases)
        if not _has_match_above(catalogue, scored_rows, _SKIP_FUZZY_TITLES_SCORE):
            scored_rows += run_search(_search_fuzzy_titles)
    if not scored_rows:
        return {}
    rows, scores = map(np.concatenate, zip(*scored_rows, strict=True))
    return _select_top_scores(rows, scores, limit)


def _has_match_above(
    catalogue: Catalogue,
    scored_rows: list[Scores],
    min_score: float,
    min_log_popularity: float = -np.inf,
) -> bool:
    """Return True if a film with at least `min_log_popularity` scores above `min_score`."""
    return any(
        (catalogue.log_popularity.take(rows[scores > min_score]) >= min_log_popularity).any()
        for rows, scores in scored_rows
    )


def _compute_scores(
    catalogue: Catalogue,
    parsed_query: ParsedQuery,
    rows: Ints,
    costs: Floats,
    popularity_weight: float,
) -> Floats:
    """Return `popularity_weight * log_popularity[rows] - costs - year_costs`.

    `rows`, `costs` and the result have shape (matches,).
    """
    if parsed_query.years:
        costs = costs + _compute_year_costs(catalogue.columns.years.take(rows), parsed_query.years)
    return catalogue.log_popularity.take(rows) * popularity_weight - costs


def _search_exact(catalogue: Catalogue, parsed_query: ParsedQuery) -> Iterator[Costs]:
    index = catalogue.index
    for keys, cost in (
        (parsed_query.spellings, 0.0),
        (parsed_query.shortened_spellings, _EXTRA_WORD_COST),
    ):
        for key in keys:
            if (span := index.find_prefix_range(key)).start < span.stop:
                end_boundaries = index.end_boundaries.take(index.start_offsets[span] + len(key))
                rows, costs = _compute_entry_costs(catalogue, span, end_boundaries)
                yield rows, costs + cost


def _search_fuzzy_phrases(catalogue: Catalogue, parsed_query: ParsedQuery) -> Iterator[Costs]:
    for keys, cost in (
        (parsed_query.spellings, 0.0),
        (parsed_query.shortened_spellings, _EXTRA_WORD_COST),
    ):
        if keys and len(keys[0]) >= fuzzy_prefix.MIN_KEY_LENGTH:
            matches = fuzzy_prefix.find_fuzzy_phrases(
                catalogue.index, keys[0], catalogue.log_popularity
            )
            rows, costs = _compute_edit_costs(catalogue, matches)
            yield rows, costs + cost
    if parsed_query.words:
        yield _compute_scattered_costs(catalogue, parsed_query.words)


def _search_fuzzy_titles(catalogue: Catalogue, parsed_query: ParsedQuery) -> Iterator[Costs]:
    if parsed_query.is_primary:
        matches = fuzzy_prefix.find_fuzzy_titles(
            parsed_query.spellings[0], catalogue.popular_titles
        )
        yield _compute_edit_costs(catalogue, matches)


def _compute_edit_costs(catalogue: Catalogue, matches: fuzzy_prefix.FuzzyMatches) -> Costs:
    rows, costs = _compute_entry_costs(catalogue, matches.entries, matches.end_boundaries)
    return rows, costs + _EDIT_DISTANCE_COST.take(matches.edit_distances)


def _compute_entry_costs(
    catalogue: Catalogue, entries: slice | Ints, end_boundaries: Ints
) -> Costs:
    index = catalogue.index
    costs = _PHRASE_COST.take(
        index.start_boundaries[entries] * _PHRASE_COST.shape[1] + end_boundaries
    )
    costs += np.float32(_OTHER_TITLE_COST) * index.is_other_title[entries]
    return index.rows[entries], costs


def _compute_scattered_costs(catalogue: Catalogue, words: list[bytes]) -> Costs:
    """Return the rows and costs of the films that match at least half of `words`, in any order."""
    index = catalogue.index
    cost_reductions = np.zeros(len(catalogue), np.float32)
    for word in words:
        span = index.find_prefix_range(word)
        rows = index.rows[span]
        costs = _WORD_COST.take(index.end_boundaries.take(index.start_offsets[span] + len(word)))
        if not len(rows) and len(word) >= fuzzy_prefix.MIN_KEY_LENGTH:
            matches = fuzzy_prefix.find_fuzzy_phrases(index, word, catalogue.log_popularity)
            rows = index.rows[matches.entries]
            costs = (
                _WORD_COST.take(matches.end_boundaries)
                + np.float32(_WORD_EDIT_COST) * matches.edit_distances
            )
        # If a film matches the word twice, only the lower cost counts.
        np.maximum.at(cost_reductions, rows, cost_reductions[rows] + (_MISSING_WORD_COST - costs))
    max_cost = _MISSING_WORD_COST * len(words)
    rows = np.flatnonzero(cost_reductions >= max_cost / 2)
    return rows, _SCATTERED_COST + max_cost - cost_reductions[rows]


def _compute_year_costs(years: Ints, query_years: range) -> Floats:
    distance = np.maximum(query_years[0] - years, years - query_years[-1])
    costs: Floats = _YEAR_COST.take(distance, mode="clip")
    if query_years[0]:
        costs[years == 0] = _UNKNOWN_YEAR_COST
    return costs if len(query_years) == 1 else costs + _PARTIAL_YEAR_COST


def _select_top_scores(rows: Ints, scores: Floats, limit: int) -> dict[int, float]:
    """Return the maximum score of each of the best `limit` rows. The lower row wins a tie."""
    shortlist_size = 4 * limit
    while shortlist_size < len(rows):
        is_shortlisted = scores >= np.partition(scores, -shortlist_size)[-shortlist_size]
        score_by_row = _sort_unique_rows(rows[is_shortlisted], scores[is_shortlisted], limit)
        if len(score_by_row) == limit:
            return score_by_row
        shortlist_size *= 4
    return _sort_unique_rows(rows, scores, limit)


def _sort_unique_rows(rows: Ints, scores: Floats, limit: int) -> dict[int, float]:
    order = np.lexsort((rows, -scores))
    score_by_row: dict[int, float] = {}
    for row, score in zip(rows.take(order).tolist(), scores.take(order).tolist(), strict=True):
        score_by_row.setdefault(row, score)
        if len(score_by_row) == limit:
            break
    return score_by_row
