"""Record linkage between a source's films and rows of facts.

Rows are linked by IMDb or TMDB id, then by title and year. An unmatched row becomes a new film.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pandas as pd

from core.catalogue.fact_rows import parse_numbers
from core.catalogue.film import FIRST_HASHED_ID, WIKIDATA_ID_OFFSET, Film
from core.catalogue.identity import MAX_RELEASE_DELAY, IdentityResult, are_different, compare_films
from core.catalogue.links import format_imdb_id
from core.genres import encode_genre_mask
from core.titles.parsing import normalize_title
from core.titles.tokenization import strip_article, tokenize_text
from core.titles.variants import are_title_variants, extract_title_words

_HASHED_ID_COUNT = 10**8
_FIRST_PRERELEASE_YEAR = 2015
_MIN_RARE_TITLE_LENGTH = 13

_TitlesById = Mapping[int, Sequence[str]]
_CandidatePairs = Iterator[tuple[int, Film]]
"""Pairs of a row index and a film that the row may describe."""


class JoinResult(NamedTuple):
    films: list[Film]
    """Sorted by id, with missing fields filled from the facts."""
    other_titles: dict[int, list[str]]
    facts: pd.DataFrame
    """Indexed by film id, with a row for each film."""


def join_facts(
    films: Sequence[Film], other_titles: Mapping[int, Sequence[str]], rows: pd.DataFrame
) -> JoinResult:
    """Join the fact `rows` to `films`, whose alternative titles by id are `other_titles`.

    If several rows describe one film, each column takes the last non-empty value.
    """
    rows = _merge_rows_by_item(rows)
    row_films = [*_iter_row_films(rows)]
    films_by_id = {film.id: film for film in films}
    titles_by_id = {film.id: [*other_titles.get(film.id, ())] for film in films}
    # Ties go to the row with more sitelinks and facts, which a source is more likely to list.
    row_priorities = parse_numbers(rows["sitelinks"]).fillna(0) + rows.notna().sum(axis=1)
    linked_ids, row_films = _link_by_id(films, titles_by_id, row_films)
    ids = _match_rows_to_films(films, titles_by_id, row_films, row_priorities.tolist(), linked_ids)
    for film_id, row_film, other_titles_cell in zip(
        ids, row_films, rows["other_titles"].fillna("").tolist(), strict=True
    ):
        if film_id is None:
            continue
        film = _fill_missing_fields(films_by_id.get(film_id, row_film), row_film)
        alternative_titles = titles_by_id.setdefault(film_id, [])
        titles = [
            *alternative_titles,
            film.title,
            row_film.title,
            *map(str.strip, other_titles_cell.split("|")),
        ]
        if _has_working_title(film, alternative_titles, row_film.title):
            film = replace(film, title=row_film.title)
        films_by_id[film_id] = film
        alternative_titles[:] = [
            title for title in dict.fromkeys(titles) if title not in ("", film.title)
        ]
    facts = rows.groupby(pd.Index(ids, dtype="Int64")).last().reindex(sorted(films_by_id))
    return JoinResult(
        [films_by_id[film_id] for film_id in sorted(films_by_id)], titles_by_id, facts
    )


def _merge_rows_by_item(rows: pd.DataFrame) -> pd.DataFrame:
    """Merge rows with the same `wikidata_id`, so that an external id in one applies to all."""
    rows = rows.reset_index(drop=True)
    items = parse_numbers(rows["wikidata_id"]).fillna(pd.Series(-1 - rows.index))
    return rows if items.is_unique else rows.groupby(items.to_numpy(), sort=False).last()


def _iter_row_films(rows: pd.DataFrame) -> Iterator[Film]:
    """Yield a `Film` for each row, with an id that does not depend on the other rows."""
    items, imdb, tmdb, years = (
        parse_numbers(rows[column]).fillna(0).astype(int).tolist()
        for column in ("wikidata_id", "imdb_id", "tmdb_id", "year")
    )
    titles, genres = rows["title"].fillna("").tolist(), rows["genres"].fillna("").tolist()
    masks = {names: encode_genre_mask(names.split("|")) for names in set(genres)}
    for item, imdb_number, tmdb_id, title, year, names in zip(
        items, imdb, tmdb, titles, years, genres, strict=True
    ):
        hashed_id = (
            FIRST_HASHED_ID
            + zlib.crc32(f"{imdb_number or (title, year)}".encode()) % _HASHED_ID_COUNT
        )
        imdb_id = format_imdb_id(imdb_number) if imdb_number else None
        film_id = WIKIDATA_ID_OFFSET + item if item else hashed_id
        yield Film(film_id, title, year or None, masks[names], imdb_id, tmdb_id or None)


def _link_by_id(
    films: Sequence[Film], other_titles: _TitlesById, row_films: list[Film]
) -> tuple[dict[int, int], list[Film]]:
    """Return the film id of each row that an external id links, and the rows without wrong ids.

    An undecided row is linked, because titles are translated and changed, unless another Wikidata
    item has the film's id or label, or another film has the row's label.
    """
    by_imdb = {film.imdb_id: film for film in films if film.imdb_id}
    by_tmdb = {film.tmdb_id: film for film in films if film.tmdb_id}
    by_label = {(film.title.casefold(), film.year): film for film in films}
    item_labels = {
        (row_film.title.casefold(), row_film.year) for row_film in row_films if row_film.wikidata_id
    }
    identities_by_film = defaultdict[Film, dict[int, IdentityResult]](dict)
    for row, row_film in enumerate(row_films):
        if film := by_imdb.get(row_film.imdb_id or "") or by_tmdb.get(row_film.tmdb_id or 0):
            identities_by_film[film][row] = compare_films(row_film, film, other_titles[film.id])
    linked_ids, corrected_films = {}, [*row_films]
    for film, identities in identities_by_film.items():
        items = {
            row
            for row, identity in identities.items()
            if row_films[row].wikidata_id and identity is not IdentityResult.DIFFERENT
        }
        for row, identity in identities.items():
            row_film = row_films[row]
            has_rival_item = row in items and (
                len(items) > 1 or (film.title.casefold(), film.year) in item_labels
            )
            has_rival_film = by_label.get((row_film.title.casefold(), row_film.year), film) != film
            is_contested = has_rival_item or has_rival_film
            if identity is IdentityResult.SAME or (
                identity is IdentityResult.UNDECIDED and not is_contested
            ):
                linked_ids[row] = film.id
            else:
                corrected_films[row] = _remove_shared_ids(film, row_film)
    return linked_ids, corrected_films


def _remove_shared_ids(owner: Film, row_film: Film) -> Film:
    return replace(
        row_film,
        imdb_id=None if row_film.imdb_id == owner.imdb_id else row_film.imdb_id,
        tmdb_id=None if row_film.tmdb_id == owner.tmdb_id else row_film.tmdb_id,
    )


def _match_rows_to_films(
    films: Sequence[Film],
    other_titles: Mapping[int, Sequence[str]],
    row_films: list[Film],
    row_priorities: Sequence[float],
    linked_ids: Mapping[int, int],
) -> list[int | None]:
    """Return for each row the id of a matched or new film, or None if the row is to be dropped."""
    film_id_by_row: dict[int, int | None] = dict(linked_ids)
    # A row whose IMDb id linked to no film can only match a film that has no IMDb id.
    has_film_without_imdb_id = any(not film.imdb_id for film in films)
    match_delayed = partial(_match_delayed, all_films=films)
    for find_pairs in (
        _match_same_year,
        _match_adjacent_year,
        _match_postponed,
        match_delayed,
        _match_undated,
        _match_retitled,
    ):
        matched_ids = set(film_id_by_row.values())
        unmatched_rows = {
            row: row_film
            for row, row_film in enumerate(row_films)
            if row not in film_id_by_row
            and row_film.title
            and (has_film_without_imdb_id or not row_film.imdb_id)
        }
        if not unmatched_rows:
            break
        unmatched_films = [film for film in films if film.id not in matched_ids]
        film_id_by_row |= _resolve_matches(
            find_pairs(unmatched_films, other_titles, unmatched_rows),
            unmatched_rows,
            row_priorities,
        )
    new_film_ids = _deduplicate_rows(
        {row: row_film for row, row_film in enumerate(row_films) if row not in film_id_by_row}
    )
    return [film_id_by_row.get(row, new_film_ids.get(row)) for row in range(len(row_films))]


def _deduplicate_rows(rows: Mapping[int, Film]) -> dict[int, int]:
    """Return a film id for each titled row: the lowest among its duplicates by IMDb id."""
    by_imdb = defaultdict[str, list[Film]](list)
    ids = {}
    for row, row_film in sorted(rows.items(), key=lambda item: item[1].id):
        if row_film.title:
            earlier_films = by_imdb[row_film.imdb_id] if row_film.imdb_id else []
            duplicates = (
                film
                for film in earlier_films
                if compare_films(row_film, film) is IdentityResult.SAME
            )
            original = next(duplicates, row_film)
            earlier_films.append(original)
            ids[row] = original.id
    return ids


def _match_by_title(
    films: list[Film], other_titles: _TitlesById, rows: Mapping[int, Film], gaps: Sequence[int]
) -> _CandidatePairs:
    """Yield pairs with equal normalized titles for which `film.year - row.year` is in `gaps`."""
    years = {row_film.year + gap for row_film in rows.values() if row_film.year for gap in gaps}
    row_keys = {row: normalize_title(row_film.title) for row, row_film in rows.items()}
    keys, films_by_title = set(row_keys.values()), defaultdict(set)
    for film in films:
        if film.year in years:
            for key in keys.intersection(
                map(normalize_title, (film.title, *other_titles[film.id]))
            ):
                films_by_title[key, film.year].add(film)
    for row, row_film in rows.items():
        if row_film.year:
            key = row_keys[row]
            yield from (
                (row, film)
                for gap in gaps
                for film in films_by_title.get((key, row_film.year + gap), ())
            )


_match_same_year = partial(_match_by_title, gaps=(0,))
# A festival premiere and the general release are often one year apart.
_match_adjacent_year = partial(_match_by_title, gaps=(-1, 1))


def _match_postponed(
    films: list[Film], other_titles: _TitlesById, rows: Mapping[int, Film]
) -> _CandidatePairs:
    """Yield recent films dated two years before the row, with a rare title and a shared genre.

    MovieLens lists recent films under the year for which they were announced.
    """
    recent_films = [film for film in films if (film.year or 0) >= _FIRST_PRERELEASE_YEAR]
    for row, film in _match_by_title(recent_films, other_titles, rows, gaps=(-2,)):
        if _is_rare_title(film.title) and rows[row].genres & film.genres:
            yield row, film


def _is_rare_title(title: str) -> bool:
    words = strip_article(tokenize_text(title))
    return len(words) > 2 and len("".join(words)) >= _MIN_RARE_TITLE_LENGTH


def _match_delayed(
    films: list[Film],
    other_titles: _TitlesById,
    rows: Mapping[int, Film],
    all_films: Sequence[Film],
) -> _CandidatePairs:
    """Yield films a few years apart that have the row's genres, and a title that no other has."""
    gaps = [gap for gap in range(-MAX_RELEASE_DELAY, MAX_RELEASE_DELAY + 1) if abs(gap) > 1]
    title_counts = Counter(normalize_title(film.title) for film in all_films)
    for row, film in _match_by_title(films, other_titles, rows, gaps):
        if (
            film.genres
            and film.genres == rows[row].genres
            and title_counts[normalize_title(film.title)] == 1
        ):
            yield row, film


def _match_undated(films: list[Film], _: _TitlesById, rows: Mapping[int, Film]) -> _CandidatePairs:
    """Yield films without a year that have the row's title and share a genre with it.

    MovieLens lists some films before they have a year. A film without genres needs a rare title.
    """
    films_by_title = defaultdict(list)
    for film in films:
        if film.year is None:
            films_by_title[normalize_title(film.title)].append(film)
    if films_by_title:
        for row, row_film in rows.items():
            for film in films_by_title.get(normalize_title(row_film.title), ()):
                if film.genres & row_film.genres or (
                    not film.genres and _is_rare_title(film.title)
                ):
                    yield row, film


def _match_retitled(films: list[Film], _: _TitlesById, rows: Mapping[int, Film]) -> _CandidatePairs:
    """Yield films of the row's year and genre whose title differs by a subtitle or a few words."""
    years = {row_film.year for row_film in rows.values() if row_film.year}
    films_by_word = defaultdict[tuple[str, int | None], list[Film]](list)
    for film in films:
        if film.year in years:
            for word in extract_title_words(film.title):
                films_by_word[word, film.year].append(film)
    for row, row_film in rows.items():
        words = extract_title_words(row_film.title)
        candidates = {
            film for word in words for film in films_by_word.get((word, row_film.year), ())
        }
        for film in candidates:
            # One-word titles are common, so they require identical genres.
            is_short = min(len(words), len(extract_title_words(film.title))) == 1
            genres_match = (
                film.genres == row_film.genres if is_short else film.genres & row_film.genres
            )
            if genres_match and are_title_variants(film.title, row_film.title):
                yield row, film


def _resolve_matches(
    pairs: _CandidatePairs, rows: Mapping[int, Film], row_priorities: Sequence[float]
) -> dict[int, int | None]:
    """Assign each film to its best-scoring row, and return the film id for each row in `pairs`.

    The film's other candidate rows become new films. A row with several candidates maps to None.
    """
    candidates_by_row = defaultdict(set)
    for row, film in pairs:
        if not are_different(film, rows[row]):
            candidates_by_row[row].add(film)
    film_id_by_row: dict[int, int | None] = {}
    rows_by_film = defaultdict(list)
    for row, films in candidates_by_row.items():
        if len(films) > 1:
            film_id_by_row[row] = None  # The row is ambiguous, so its facts are dropped.
        else:
            rows_by_film[films.pop()].append(row)
    for film, candidate_rows in rows_by_film.items():
        film_id_by_row |= {row: rows[row].id for row in candidate_rows}
        film_id_by_row[
            max(
                candidate_rows,
                key=lambda row: (*_score_match(film, rows[row]), row_priorities[row]),
            )
        ] = film.id
    return film_id_by_row


def _score_match(film: Film, row_film: Film) -> tuple[bool, int]:
    return film.title == row_film.title, (film.genres & row_film.genres).bit_count()


def _fill_missing_fields(film: Film, row_film: Film) -> Film:
    return replace(
        film,
        year=film.year or row_film.year,
        genres=film.genres or row_film.genres,
        imdb_id=film.imdb_id or row_film.imdb_id,
        tmdb_id=film.tmdb_id or row_film.tmdb_id,
    )


def _has_working_title(film: Film, other_titles: Sequence[str], release_title: str) -> bool:
    """Return whether `film.title` is a working title that `release_title` should replace.

    MovieLens lists recent films before their release, and seldom renames them.
    """
    if (
        not release_title
        or release_title == film.title
        or (film.year or 0) < _FIRST_PRERELEASE_YEAR
    ):
        return False
    key = normalize_title(release_title)
    # Reject a release title that only adds words, or that is not ASCII and so not English.
    is_longer = set(extract_title_words(film.title)) <= set(extract_title_words(release_title))
    return (
        key.isascii()
        and not is_longer
        and key not in map(normalize_title, (film.title, *other_titles))
    )
