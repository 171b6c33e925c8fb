"""The cache entries for a person and for a club, and their refresh from the database.

Each entry stores the `cache_version` that the database had when it was loaded. The version is read
before the data, so a write in between costs one extra refresh and never leaves a stale entry.
"""

import asyncio
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import batched
from typing import NamedTuple

import numpy as np

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.datasets.store import Dataset
from core.recommend.arrays import Floats, Ints
from core.recommend.club import ClubModel
from core.recommend.member import MemberModel
from core.runtime.added_films import AddedFilms
from core.runtime.member_model_cache import CachedMemberModel, MemberModelCache
from core.storage.engine.database import Database, Reader
from core.storage.engine.version_watches import VersionWatch
from core.storage.queries import films
from core.storage.queries.clubs import people
from core.storage.queries.clubs.people import ClubCacheVersion
from core.storage.queries.ratings import marks, ratings
from core.storage.queries.ratings.marks import FilmIdsByMark

MEMBER_BATCH_SIZE = 40

# Estimated memory use per item in bytes, from which `size_bytes` is computed.
ENTRY_BYTES, MEMBER_BYTES, RATING_BYTES, MARK_BYTES, CLUB_FILM_BYTES, ADDED_FILM_BYTES = (
    2_000,
    5_500,
    38,
    8,
    72,
    1_000,
)


@dataclass
class CachedPerson:
    """A person's model, marks and added films, including those that no club may see."""

    dataset: Dataset
    cache_version: int | None
    cached_model: CachedMemberModel
    marks: FilmIdsByMark
    added_films: AddedFilms
    watch: VersionWatch | None = None
    """The change detector, obtained before `cache_version` was last read from the database."""

    @property
    def member(self) -> MemberModel:
        return self.cached_model.member

    @cached_property
    def single_member_club(self) -> ClubModel:
        """A club model with this person as its only member, used for predictions in a DM."""
        club = ClubModel(self.dataset.community)
        club.put_member(0, self.member)
        return club

    @property
    def size_bytes(self) -> int:
        """The estimated memory use, including `single_member_club` even before it is built."""
        rating_bytes = (RATING_BYTES + CLUB_FILM_BYTES) * len(self.member.history)
        mark_bytes = MARK_BYTES * sum(map(len, self.marks.values()))
        return (
            ENTRY_BYTES
            + MEMBER_BYTES
            + rating_bytes
            + mark_bytes
            + ADDED_FILM_BYTES * len(self.added_films.films)
        )


class PersonRows(NamedTuple):
    """A person's stored data. `outside_films` has their films that the catalogue lacks, by id."""

    film_ids: Ints
    stars: Floats
    marks: FilmIdsByMark
    outside_films: dict[int, Film]


class _VisibleRatings(NamedTuple):
    by_person: dict[int, tuple[Ints, Floats]]
    outside_films: dict[int, Film]


class _ClubChanges(NamedTuple):
    cache_version: ClubCacheVersion
    names: dict[int, str]
    """The names of all members if the cache version changed, else of the changed members."""
    version_batches: list[dict[int, int]]
    """The cache versions, by person id, of the members whose ratings must be reloaded."""
    first_batch: _VisibleRatings
    added_films: list[Film]


async def read_person_rows(db: Reader, catalogue: Catalogue, person_id: int) -> PersonRows:
    ids, stars = await ratings.get_own_rating_arrays(db, person_id)
    own_marks = await marks.list_own_marks(db, person_id)
    added_ids = np.array(await films.list_added_film_ids(db, person_id), np.int64)
    return PersonRows(
        ids,
        stars,
        own_marks,
        await _load_uncatalogued_films(db, catalogue, [ids, added_ids, *own_marks.values()]),
    )


async def build_person(
    model_cache: MemberModelCache,
    cache_version: int | None,
    rows: PersonRows,
    previous: CachedPerson | None,
) -> CachedPerson:
    """Build a person's cache entry, reusing the added films of `previous` if unchanged."""
    cached_model = await model_cache.get_or_fit_model(rows.film_ids, rows.stars, rows.outside_films)
    added_films = previous.added_films if previous else AddedFilms()
    added_films = added_films.replace_films(rows.outside_films.values())
    return CachedPerson(model_cache.dataset, cache_version, cached_model, rows.marks, added_films)


class CachedClub:
    """A club's model and member names, built only from the ratings that the club may see."""

    def __init__(self, model_cache: MemberModelCache, club_id: int) -> None:
        self.dataset = model_cache.dataset
        self.model = ClubModel(self.dataset.community)
        self.names: dict[int, str] = {}
        self.added_films = AddedFilms()
        self.cache_version = ClubCacheVersion()
        self.watch: VersionWatch | None = None
        """The change detector, obtained before `cache_version` was last read from the database."""
        self._model_cache = model_cache
        self._club_id = club_id
        self._member_versions: dict[int, int] = {}
        self._member_models: dict[int, CachedMemberModel] = {}
        self._rating_count = 0
        self._uncatalogued_rater_counts = Counter[Film]()
        self._lock = asyncio.Lock()

    @property
    def size_bytes(self) -> int:
        """The estimated memory use."""
        member_bytes = MEMBER_BYTES * len(self.names) + RATING_BYTES * self._rating_count
        film_bytes = CLUB_FILM_BYTES * self.model.film_count
        return (
            ENTRY_BYTES + member_bytes + film_bytes + ADDED_FILM_BYTES * len(self.added_films.films)
        )

    async def refresh_members(self, db: Database) -> None:
        """Reload the members who changed. After a cancellation, the next call resumes the work."""
        async with self._lock:
            changes = await db.read(self._read_changes)
            if changes is None:
                return
            if changes.cache_version.cache_version != self.cache_version.cache_version:
                for person_id in self.names.keys() - changes.names:
                    self._remove_member(person_id)
                    del self.names[person_id]
            self.names.update(changes.names)
            visible_ratings = changes.first_batch
            for index, member_versions in enumerate(changes.version_batches):
                if index:
                    visible_ratings = await db.read(
                        partial(self._read_ratings, person_ids=[*member_versions])
                    )
                await self._update_members(member_versions, visible_ratings)
            club_added_films = changes.added_films
            self.added_films = self.added_films.replace_films(
                [*+self._uncatalogued_rater_counts, *club_added_films]
            )
            self.cache_version = changes.cache_version

    async def _read_changes(self, db: Reader) -> _ClubChanges | None:
        """Read what changed, or return None if nothing did, as after a concurrent refresh."""
        cache_version, _ = await people.get_cache_versions(db, self._club_id, 0)
        if cache_version == self.cache_version:
            return None
        revision = (
            self.cache_version.revision
            if cache_version.cache_version == self.cache_version.cache_version
            else None
        )
        members = await people.list_members(db, self._club_id, after_revision=revision)
        changed_versions = [
            (person_id, member_version)
            for person_id, _, member_version in members
            if self._member_versions.get(person_id) != member_version
        ]
        batches = [*map(dict, batched(changed_versions, MEMBER_BATCH_SIZE, strict=False))]
        return _ClubChanges(
            cache_version,
            {person_id: name for person_id, name, _ in members},
            batches,
            await self._read_ratings(db, [*batches[0]] if batches else []),
            await films.list_club_added_films(db, self._club_id),
        )

    async def _read_ratings(self, db: Reader, person_ids: list[int]) -> _VisibleRatings:
        visible_ratings = await ratings.get_visible_rating_arrays(db, self._club_id, person_ids)
        uncatalogued_films = await _load_uncatalogued_films(
            db, self.dataset.catalogue, [ids for ids, _ in visible_ratings.values()]
        )
        return _VisibleRatings(visible_ratings, uncatalogued_films)

    async def _update_members(
        self, member_versions: dict[int, int], visible_ratings: _VisibleRatings
    ) -> None:
        for person_id, cache_version in member_versions.items():
            if columns := visible_ratings.by_person.get(person_id):
                self._set_member(
                    person_id,
                    await self._model_cache.get_or_fit_model(
                        *columns, visible_ratings.outside_films
                    ),
                )
            else:
                self._remove_member(person_id)
            self._member_versions[person_id] = cache_version
            if len(member_versions) > 1:
                await asyncio.sleep(0)

    def _set_member(self, person_id: int, cached_model: CachedMemberModel) -> None:
        if self._member_models.get(person_id) is cached_model:
            return
        self._remove_member(person_id)
        self.model.put_member(person_id, cached_model.member)
        self._member_models[person_id] = cached_model
        self._uncatalogued_rater_counts.update(cached_model.uncatalogued_films)
        self._rating_count += len(cached_model.member.history)

    def _remove_member(self, person_id: int) -> None:
        self._member_versions.pop(person_id, None)
        if cached_model := self._member_models.pop(person_id, None):
            self.model.remove_member(person_id)
            self._uncatalogued_rater_counts.subtract(cached_model.uncatalogued_films)
            self._rating_count -= len(cached_model.member.history)


async def _load_uncatalogued_films(
    db: Reader, catalogue: Catalogue, id_lists: list[Ints]
) -> dict[int, Film]:
    """Return the stored films, by id, that are in `id_lists` but not in `catalogue`."""
    ids = np.concatenate([np.empty(0, np.int64), *id_lists])
    missing_ids = {*ids[catalogue.find_rows(ids) < 0].tolist()}
    return {film.id: film for film in await films.list_films_by_ids(db, [*missing_ids])}
