"""The prediction context of a request, and the LRU caches of people and clubs behind it.

This module and the SQL views `visible_ratings` and `visible_marks` enforce the privacy rules.
"""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from cachetools import LRUCache

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film, build_film_columns
from core.datasets.store import Dataset
from core.errors import ErrorCode, MatineeError
from core.models.evidence import PredictionEvidence
from core.models.people import NO_CLUB
from core.models.requester import Requester
from core.recommend.arrays import FilmColumns, Ints, RatingHistory
from core.recommend.club import ClubModel
from core.recommend.member import MemberModel, fit_member
from core.recommend.prediction import predict_stars_matrix
from core.runtime.active_dataset import ActiveDataset
from core.runtime.added_films import AddedFilms
from core.runtime.caches import CachedClub, CachedPerson, PersonRows, build_person, read_person_rows
from core.runtime.member_model_cache import MemberModelCache
from core.storage.engine.database import Database, Reader
from core.storage.queries.clubs import people
from core.storage.queries.ratings import marks

PERSON_CACHE_MAX_BYTES = 16 * 2**20
CLUB_CACHE_MAX_BYTES = 160 * 2**20
"""Above these sizes, each cache evicts its least recently used entries."""

MIN_PRELOAD_CLUB_SIZE, MAX_PRELOADED_MEMBERS = 100, 10_000
"""Clubs of at least the first size are preloaded, largest first, up to the second in total."""

SEARCH_TIMEOUT_SECONDS = 0.5
"""How long autocomplete waits for a club to load. A very large one takes longer after a start."""


@dataclass(frozen=True, slots=True)
class Profile:
    """The person whom a reply is about, with the model of the ratings that it may use."""

    person_id: int
    name: str
    member: MemberModel
    is_reader: bool
    """True if this person is the only reader of the reply, which can then say "you"."""

    def find_stars(self, film_id: int) -> float | None:
        history = self.member.history
        stars = history.stars[history.films.ids == film_id]
        return float(stars[0]) if len(stars) else None


@dataclass(frozen=True, slots=True)
class PredictionContext:
    """The dataset, person and club data available to one request. In a DM `cached_club` is None."""

    requester: Requester
    dataset: Dataset
    person: CachedPerson
    cached_club: CachedClub | None

    @property
    def club(self) -> ClubModel:
        return self.cached_club.model if self.cached_club else self.person.single_member_club

    @property
    def names(self) -> dict[int, str]:
        return self.cached_club.names if self.cached_club else {}

    @property
    def requester_profile(self) -> Profile:
        """The requester's profile: all their ratings, or if `is_public` those the club sees."""
        requester = self.requester
        member = (
            self.get_club_visible_member(requester.person_id)
            if requester.is_public
            else self.person.member
        )
        return Profile(
            requester.person_id, requester.name, member, is_reader=not requester.is_public
        )

    def get_profile(self, person_id: int | None) -> Profile:
        """Return the profile of club member `person_id`, or of the requester if it is None.

        Raise `MatineeError` for another person in a DM, or for one without visible ratings.
        """
        if person_id in (None, self.requester.person_id):
            return self.requester_profile
        if not self.requester.is_in_club:
            raise MatineeError(
                "Ask about other people in a server that you share with them.",
                ErrorCode.SERVER_ONLY,
            )
        if person_id is None or person_id not in self.club.members:
            raise MatineeError(
                "That person has no ratings that this club can see.", ErrorCode.INSUFFICIENT_DATA
            )
        member = self.club.members[person_id]
        return Profile(person_id, self.names[person_id], member, is_reader=False)

    def get_club_visible_member(self, person_id: int) -> MemberModel:
        """Return the club's model of `person_id`, or an empty model if it sees no ratings."""
        if (member := self.club.members.get(person_id)) is not None:
            return member
        return fit_member(
            self.dataset.community, RatingHistory(build_film_columns([]), np.empty(0))
        )

    def get_evidence(self, film: Film) -> PredictionEvidence:
        """Return the facts and rating statistics that a prediction for `film` is based on."""
        catalogue, community = self.dataset.catalogue, self.dataset.community
        ids = np.array([film.id])
        [row], club_evidence = community.find_rows(ids), self.club.get_rating_sums(ids)
        club_count = round(club_evidence.counts.item())
        return PredictionEvidence(
            catalogue.get_facts(film.id),
            round(community.rating_counts.item(row)) if row >= 0 else 0,
            *catalogue.get_rating_summary(film.id),
            club_count,
            club_evidence.star_sums.item() / max(club_count, 1),
        )

    def predict_stars(self, member: MemberModel, film: Film) -> float | None:
        return self.predict_stars_for_films(member, [film])[0]

    def predict_stars_for_films(
        self, member: MemberModel, films: Collection[Film]
    ) -> list[float | None]:
        """Return the predicted stars for each film, or None if it has too little evidence."""
        stars = predict_stars_matrix([member], self.club, build_film_columns(films))[0].tolist()
        pairs = zip(films, stars, strict=True)
        return [None if self._is_too_new(film) else value for film, value in pairs]

    def _is_too_new(self, film: Film) -> bool:
        rating_count, _ = self.dataset.catalogue.get_rating_summary(film.id)
        return not rating_count and self.get_evidence(film).is_insufficient

    def find_film(self, film_id: int) -> Film | None:
        """Return the film from the catalogue or the club's or requester's added films, if any."""
        if film := self.dataset.catalogue.get(film_id):
            return film
        return next(
            (
                added_films.films[film_id]
                for added_films in self._list_added_films()
                if film_id in added_films.films
            ),
            None,
        )

    def get_film(self, film_id: int) -> Film:
        if film := self.find_film(film_id):
            return film
        raise MatineeError(
            "That film was renamed or removed. Look for it again by its title.",
            ErrorCode.FILM_NOT_FOUND,
        )

    def get_film_columns(self, film_ids: Ints) -> FilmColumns:
        """Return the columns of `film_ids` in order, omitting ids that `find_film` cannot find."""
        catalogue = self.dataset.catalogue
        rows = catalogue.find_rows(film_ids)
        added_columns = build_film_columns(
            [*filter(None, map(self.find_film, film_ids[rows < 0].tolist()))]
        )
        positions = np.append(
            np.flatnonzero(rows >= 0), np.flatnonzero(np.isin(film_ids, added_columns.ids))
        )
        return (catalogue.columns.take(rows[rows >= 0]) + added_columns).take(positions.argsort())

    async def list_catalogues(self) -> list[Catalogue]:
        """Return the main catalogue and those of the club's and requester's added films."""
        added_catalogues = [
            await added_films.get_catalogue()
            for added_films in self._list_added_films()
            if added_films.films
        ]
        return [self.dataset.catalogue, *added_catalogues]

    def _list_added_films(self) -> list[AddedFilms]:
        club = self.cached_club
        return [club.added_films, self.person.added_films] if club else [self.person.added_films]


class ContextCache:
    """Builds prediction contexts from size-bounded LRU caches, validated against the database."""

    def __init__(self, db: Database, active_dataset: ActiveDataset) -> None:
        self._db = db
        self._active_dataset = active_dataset
        self._model_cache = MemberModelCache(active_dataset.current)
        self._people = LRUCache[int, CachedPerson](
            PERSON_CACHE_MAX_BYTES, lambda person: min(person.size_bytes, PERSON_CACHE_MAX_BYTES)
        )
        self._clubs = LRUCache[int, CachedClub](
            CLUB_CACHE_MAX_BYTES, lambda club: min(club.size_bytes, CLUB_CACHE_MAX_BYTES)
        )

    async def get_context(
        self, requester: Requester, *, timeout_seconds: float | None = None
    ) -> PredictionContext:
        """Return a current context. Raise `TimeoutError` if the club load exceeds the timeout."""
        watches = self._db.version_watches
        while True:
            model_cache = self._get_model_cache()
            person_watch = watches.get_watch("people", requester.person_id)
            club_watch = watches.get_watch("clubs", requester.scope_id)
            person, club_version = await self._load_person(model_cache, requester)
            person.watch = person_watch
            club = None
            if requester.is_in_club:
                club = await self._get_club(
                    model_cache, requester.scope_id, club_version, timeout_seconds
                )
                club.watch = club_watch
            if model_cache.dataset is self._active_dataset.current:
                return PredictionContext(requester, model_cache.dataset, person, club)

    async def get_search_context(self, requester: Requester) -> PredictionContext:
        """Return a context for autocomplete, which cannot be deferred.

        No query is made unless the person or the club has changed. The context has no club if
        loading the club takes longer than `SEARCH_TIMEOUT_SECONDS`.
        """
        dataset = self._active_dataset.current
        person, club = self._people.get(requester.person_id), self._clubs.get(requester.scope_id)
        entries = (person, club) if requester.is_in_club else (person,)
        if person and all(_is_current(entry, dataset) for entry in entries):
            return PredictionContext(requester, dataset, person, club)
        try:
            return await self.get_context(requester, timeout_seconds=SEARCH_TIMEOUT_SECONDS)
        except TimeoutError:
            return await self.get_context(replace(requester, scope_id=NO_CLUB))

    async def get_requester_marks(self, context: PredictionContext) -> marks.FilmIdsByMark:
        """Return all the requester's marks, or if `is_public` only those that the club sees."""
        requester = context.requester
        if requester.is_public:
            return await marks.list_visible_marks(self._db, requester.scope_id, requester.person_id)
        return context.person.marks

    async def preload_large_clubs(self) -> None:
        """Warm the cache with the largest clubs at startup, so that no request waits for them."""
        for club_id in await people.list_largest_club_ids(
            self._db, MIN_PRELOAD_CLUB_SIZE, MAX_PRELOADED_MEMBERS
        ):
            cache_version, _ = await people.get_cache_versions(self._db, club_id, 0)
            await self._get_club(self._get_model_cache(), club_id, cache_version, None)

    def evict_person(self, person_id: int) -> None:
        self._people.pop(person_id, None)

    def _get_model_cache(self) -> MemberModelCache:
        if self._model_cache.dataset is not self._active_dataset.current:
            self._model_cache = MemberModelCache(self._active_dataset.current)
            self._people.clear()
            self._clubs.clear()
        return self._model_cache

    async def _load_person(
        self, model_cache: MemberModelCache, requester: Requester
    ) -> tuple[CachedPerson, people.ClubCacheVersion]:
        """Read both cache versions, and the person's rows if stale, in one round trip."""
        person_id, dataset = requester.person_id, model_cache.dataset
        cached = self._people.get(person_id)

        async def read_changes(
            db: Reader,
        ) -> tuple[people.ClubCacheVersion, int | None, CachedPerson | PersonRows]:
            club_version, cache_version = await people.get_cache_versions(
                db, requester.scope_id, person_id
            )
            if cached and cached.cache_version == cache_version and cached.dataset is dataset:
                return club_version, cache_version, cached
            return (
                club_version,
                cache_version,
                await read_person_rows(db, dataset.catalogue, person_id),
            )

        club_version, cache_version, person = await self._db.read(read_changes)
        if isinstance(person, PersonRows):
            person = self._people[person_id] = await build_person(
                model_cache, cache_version, person, cached
            )
        return person, club_version

    async def _get_club(
        self,
        model_cache: MemberModelCache,
        club_id: int,
        cache_version: people.ClubCacheVersion,
        timeout_seconds: float | None,
    ) -> CachedClub:
        club = self._clubs.get(club_id)
        if club is None or club.dataset is not model_cache.dataset:
            club = self._clubs[club_id] = CachedClub(model_cache, club_id)
        if club.cache_version != cache_version:
            try:
                async with asyncio.timeout(timeout_seconds):
                    await club.refresh_members(self._db)
            finally:
                self._clubs[club_id] = club  # Reinserting makes the cache recompute its size.
        return club


def _is_current(entry: CachedPerson | CachedClub | None, dataset: Dataset) -> bool:
    return bool(entry and entry.dataset is dataset and entry.watch and entry.watch.is_current)
