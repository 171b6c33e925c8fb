"""Film search and autocomplete, manually added films, and film reports."""

from dataclasses import dataclass
from datetime import UTC, datetime

from core.catalogue.catalogue import Catalogue
from core.catalogue.credits import list_popular_cast
from core.catalogue.film import Film
from core.catalogue.links import convert_slug_to_title, parse_link
from core.catalogue.title_matching import Match, match_title
from core.errors import ErrorCode, MatineeError
from core.models.evidence import PredictionEvidence
from core.models.people import NO_CLUB
from core.models.ratings import ClubRating, RatingSort
from core.models.requester import Requester
from core.runtime.contexts import PredictionContext
from core.search.film_search import resolve_query, search_films
from core.services.service import Service
from core.storage.engine.database import Reader, Transaction
from core.storage.queries import films
from core.storage.queries.catalogue import merging
from core.storage.queries.clubs import people
from core.storage.queries.ratings import ratings
from core.titles.parsing import split_year

MAX_TITLE_LENGTH = 200
MIN_YEAR = 1870
MAX_YEARS_AHEAD = 5
RATED_SEARCH_LIMIT = 100
MAX_CAST_COUNT = 5


@dataclass(frozen=True, slots=True)
class FilmReport:
    film: Film
    club_ratings: list[ClubRating] | None
    """The club's ratings of the film, or None in a DM."""
    evidence: PredictionEvidence
    cast: list[str]
    own_stars: float | None
    predicted_stars: float | None
    """The requester's predicted stars, or None if the film is too new to predict.

    In a public report, this and `own_stars` are None.
    """
    private_note: str | None = None
    """The note that the requester wrote in a DM or imported."""


class FilmService(Service):
    async def suggest_films(
        self, requester: Requester, text: str, limit: int, *, rated_only: bool
    ) -> list[Film]:
        """Return autocomplete results for `text`, among the requester's ratings if `rated_only`."""
        context = await self._contexts.get_search_context(requester)
        if not rated_only:
            return search_films(await self._list_search_catalogues(context), text, limit)
        if not text.strip():
            latest_ratings = await ratings.list_ratings_page(
                self._db,
                requester.person_id,
                requester.scope_id,
                RatingSort.NEWEST,
                0,
                limit,
                is_own_list=True,
            )
            return [rating.film for rating in latest_ratings]
        search_results = search_films(
            await self._list_search_catalogues(context), text, RATED_SEARCH_LIMIT
        )
        return _filter_rated_films(context, search_results)[:limit]

    async def resolve_film(
        self, requester: Requester, text: str, *, rated_only: bool = False
    ) -> Match:
        """Resolve `text` to one film, or to candidates if it is ambiguous.

        With `rated_only`, raise `MatineeError` if `text` matches only films that the requester has
        not rated.
        """
        context = await self._contexts.get_context(requester)
        catalogues = await self._list_search_catalogues(context)
        match = resolve_query(catalogues, text)
        if not rated_only or (match.film and context.requester_profile.find_stars(match.film.id)):
            return match
        search_results = [*match.candidates, *search_films(catalogues, text, RATED_SEARCH_LIMIT)]
        if (rated_films := _filter_rated_films(context, search_results)) or not (
            search_results or match.film
        ):
            return Match(None, rated_films)
        if match.film:
            raise MatineeError(f"You have not rated {match.film.label}.", ErrorCode.NOT_RATED)
        raise MatineeError(f"You have rated no film called “{text}”.", ErrorCode.NOT_RATED)

    async def resolve_film_id(self, film_id: int) -> int:
        """Return the current id of `film_id`, which may have been merged into another film."""
        if self._resources.active_dataset.current.catalogue.get(film_id):
            return film_id
        return await merging.resolve_film_id(self._db, film_id)

    async def add_film(self, requester: Requester, title: str, year: int) -> Film:
        """Add a film manually, or return the existing film with exactly this `title` and `year`."""
        film = parse_manual_film(title, year, self._clock())
        context = await self._contexts.get_context(requester)
        if entry := find_exact_catalogue_entry(context, film):
            return entry
        if film in context.dataset.catalogue.tv_series:
            raise MatineeError(
                f"{film.label} is a TV series, and I keep films only.", ErrorCode.NOT_A_FILM
            )
        async with self._db.begin_transaction() as tx:
            return await register_added_film(tx, requester, film)

    async def add_film_to_club(self, requester: Requester, film_id: int) -> None:
        """Register an added film (negative id) in the requester's club.

        Call this before the film is shown in a channel, so that its buttons work for all members.
        """
        context = await self._contexts.get_context(requester)
        film, club = context.get_film(film_id), context.cached_club
        if film_id < 0 and club and film_id not in club.added_films.films:
            async with self._db.begin_transaction() as tx:
                await register_added_film(tx, requester, film)

    async def get_film_report(self, requester: Requester, film_id: int) -> FilmReport:
        context = await self._contexts.get_context(requester)
        film = context.get_film(film_id)
        evidence = context.get_evidence(film)
        cast = list_popular_cast(context.dataset.catalogue, film_id, MAX_CAST_COUNT)
        club_ratings = (
            await ratings.list_film_ratings(self._db, requester.scope_id, film_id)
            if requester.is_in_club
            else None
        )
        if requester.is_public:
            return FilmReport(film, club_ratings, evidence, cast, None, None)
        profile = context.requester_profile
        predicted_stars = context.predict_stars(profile.member, film)
        note = await ratings.find_note(self._db, requester.person_id, film_id, NO_CLUB)
        return FilmReport(
            film, club_ratings, evidence, cast, profile.find_stars(film_id), predicted_stars, note
        )

    async def _list_search_catalogues(self, context: PredictionContext) -> list[Catalogue]:
        return [
            *await context.list_catalogues(),
            *self._resources.active_dataset.override_catalogues,
        ]


def _filter_rated_films(context: PredictionContext, search_results: list[Film]) -> list[Film]:
    rated_ids = set(context.requester_profile.member.history.films.ids.tolist())
    return [film for film in dict.fromkeys(search_results) if film.id in rated_ids]


async def register_added_film(tx: Transaction, requester: Requester, film: Film) -> Film:
    """Make `film`, which is not in the catalogue, available to the requester and their club.

    Return the stored film. If `film.id` is 0, an id is assigned.
    """
    await people.ensure_person(tx, requester.person_id)
    if not film.id:
        film = await films.get_or_create_film(tx, film, requester.person_id, requester.scope_id)
    await films.insert_missing_films(tx, [film])
    await require_not_hidden(tx, requester, film)
    await films.insert_added_film(tx, film.id, requester.person_id, requester.scope_id)
    return film


def infer_title_and_year(text: str) -> tuple[str, int | None]:
    """Return the title and year with which to prefill the add-film form, from a search `text`."""
    return ("", None) if parse_link(text) else split_year(convert_slug_to_title(text))


def parse_manual_film(title: str, year: int, now: int) -> Film:
    """Return a film with id 0, or raise `MatineeError` if `title` or `year` is invalid."""
    title = " ".join(title.split()).removesuffix(f" ({year})")
    max_year = datetime.fromtimestamp(now, UTC).year + MAX_YEARS_AHEAD
    if not any(map(str.isalnum, title)) or len(title) > MAX_TITLE_LENGTH:
        raise MatineeError(
            f"“{title}” cannot be a title, which needs a letter or digit "
            f"and at most {MAX_TITLE_LENGTH} characters.",
            ErrorCode.INVALID_TEXT,
        )
    if not MIN_YEAR <= year <= max_year:
        raise MatineeError(
            f"The year must be between {MIN_YEAR} and {max_year}, not {year}.",
            ErrorCode.INVALID_YEAR,
        )
    return Film(0, title, year)


def find_exact_catalogue_entry(context: PredictionContext, film: Film) -> Film | None:
    """Return the catalogue entry with the title and the exact year of `film`, or None."""
    entry = match_title(context.dataset.catalogue, film.title, film.year).film
    return entry if entry and entry.year == film.year else None


async def require_not_hidden(db: Reader, requester: Requester, film: Film) -> None:
    if film.id < 0 and await films.is_film_hidden(db, requester.scope_id, film.id):
        raise MatineeError(
            "A manager has removed that film from this club.", ErrorCode.FILM_REMOVED
        )
