"""External lookup of films that are not in the catalogue, and storage of the chosen result."""

from collections.abc import Sequence

from core.catalogue.catalogue import Catalogue
from core.catalogue.entry_lookup import find_catalogue_entry, is_listed_as
from core.catalogue.film import Film
from core.catalogue.links import parse_link
from core.errors import ErrorCode, MatineeError
from core.models.requester import Requester
from core.search.film_search import find_possible_duplicates
from core.services.catalogue.films import find_exact_catalogue_entry, register_added_film
from core.services.service import Service
from core.storage.queries import films
from core.storage.queries.catalogue import lookup_history
from core.titles.parsing import normalize_title, split_year


class FilmDiscoveryService(Service):
    async def expand_candidates(
        self, requester: Requester, text: str, candidates: Sequence[Film]
    ) -> list[Film]:
        """Return `candidates` plus the external lookup results for `text`, which have id 0.

        The lookup is skipped if `text` includes a year and a candidate has that title and year.
        """
        if split_year(text)[1] and any(_matches_title(film, text) for film in candidates):
            return list(candidates)
        lookup_results = await self._resources.lookups.search_films(text)
        catalogues = await (await self._contexts.get_context(requester)).list_catalogues()
        lookup_results = [
            film
            for film in lookup_results
            if _find_existing_film(catalogues, film) not in candidates
        ]
        # Keep the order of `candidates`, which already weighs popularity against title match.
        exact_matches = [film for film in lookup_results if _matches_title(film, text)]
        return [
            *exact_matches,
            *candidates,
            *(film for film in lookup_results if film not in exact_matches),
        ]

    def is_tv_series(self, text: str) -> bool:
        tv_series = self._resources.active_dataset.current.catalogue.tv_series
        if link := parse_link(text):
            return Film(0, "", None, imdb_id=link.imdb_id) in tv_series
        return tv_series.has_title(text, None) or tv_series.has_title(*split_year(text))

    async def get_film(self, requester: Requester, film_id: int) -> Film:
        return (await self._contexts.get_context(requester)).get_film(film_id)

    async def list_similar_films(self, requester: Requester, new_film: Film) -> list[Film]:
        """Return possible duplicates of `new_film`, or an empty list if it exists exactly."""
        context = await self._contexts.get_context(requester)
        similar_films = find_possible_duplicates(await context.list_catalogues(), new_film)
        has_exact_match = any(_matches_title(film, new_film.label) for film in similar_films)
        return (
            []
            if has_exact_match or find_exact_catalogue_entry(context, new_film)
            else similar_films
        )

    async def save_lookup_results(self, draft_id: int, choices: Sequence[Film]) -> None:
        """Store the lookup results among `choices`, by position.

        The "did you mean" buttons then work after a restart, without a second lookup.
        """
        if results_by_position := {
            position: film for position, film in enumerate(choices) if not film.id
        }:
            async with self._db.begin_transaction() as tx:
                await lookup_history.insert_lookup_results(tx, draft_id, results_by_position)

    async def choose_lookup_result(
        self, requester: Requester, draft_id: int, position: int
    ) -> Film:
        if (
            lookup_result := await lookup_history.find_lookup_result(
                self._db, draft_id, position, requester.person_id
            )
        ) is None:
            raise MatineeError(
                "That question has expired. Give the command again.", ErrorCode.DRAFT_EXPIRED
            )
        return await self.import_lookup_result(requester, lookup_result)

    async def import_lookup_result(self, requester: Requester, lookup_result: Film) -> Film:
        """Return the existing film that matches `lookup_result`, or store it as an added film."""
        context = await self._contexts.get_context(requester)
        catalogue = context.dataset.catalogue
        film = _find_existing_film(await context.list_catalogues(), lookup_result)
        async with self._db.begin_transaction() as tx:
            if lookup_result.imdb_id:
                await lookup_history.upsert_release_title(
                    tx, lookup_result.imdb_id, lookup_result.title
                )
            if film is None or film.id < 0:
                film = await register_added_film(tx, requester, film or lookup_result)
                await films.fill_missing_metadata(tx, film.id, lookup_result)
        has_working_title = film.title != lookup_result.title and film == catalogue.get(film.id)
        if has_working_title and not is_listed_as(catalogue, film, lookup_result.title):
            await self._resources.reconciler.reconcile_films()
        return film


def _matches_title(film: Film, text: str) -> bool:
    title, year = split_year(text)
    key = normalize_title(film.title)
    return key == normalize_title(text) or (key == normalize_title(title) and film.year == year)


def _find_existing_film(catalogues: Sequence[Catalogue], lookup_result: Film) -> Film | None:
    """Return the matching catalogue entry or, failing that, the matching added film.

    The year of a catalogue entry may differ from that of `lookup_result` by 1.
    """
    catalogue, *added_catalogues = catalogues
    added_matches = (
        find_catalogue_entry(added_films, lookup_result, is_new=lambda _: False)
        for added_films in added_catalogues
    )
    return find_catalogue_entry(catalogue, lookup_result) or next(filter(None, added_matches), None)
