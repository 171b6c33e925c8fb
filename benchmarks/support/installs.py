"""Generators of data directories with synthetic clubs, and of synthetic user input."""

import argparse
import asyncio
import random
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from heapq import nlargest
from itertools import accumulate, repeat
from pathlib import Path

import numpy as np

from core.catalogue.film import Film
from core.catalogue.title_matching import match_title
from core.datasets.store import Dataset, load_installed_dataset
from core.formats.exports.writer import write_csv
from core.storage.engine.database import open_database
from tests.support.evaluation.search_queries import QUERY_GENERATORS
from tests.support.loopback import payloads
from tests.support.loopback.person import FIRST_PERSON_ID, Person, Upload
from tests.support.loopback.server import FakeDiscord, generate_server_ids

RATINGS_PER_CLUB_RATING = 10
"""One rating in this many is a club rating. The others are imported and shared."""

NIGHT_COUNT, MAX_ATTENDEES = 52, 500
"""The size of the first club's night history for the previous calendar year."""


@dataclass(frozen=True)
class Population:
    """The size of a synthetic install. Members are numbered from 1, the first club's first."""

    server_count: int
    member_count: int
    rating_count: int
    first_club_size: int
    max_member_rating_count: int
    """The rating count of the last member."""

    def get_server_id(self, member: int) -> int:
        other_server_count = self.server_count - 1
        return generate_server_ids(self.server_count)[
            0 if member <= self.first_club_size else 1 + member % other_server_count
        ]

    def create_person(self, discord: FakeDiscord, member: int, *, manager: bool = False) -> Person:
        return Person(discord, member, self.get_server_id(member), manager)

    def get_clubmate(self, member: int) -> int:
        """Return the number of another member of the same club."""
        if member <= self.first_club_size:
            return member % self.first_club_size + 1
        step = self.server_count - 1
        return member + step if member + step <= self.member_count else member - step


SMALL = Population(
    server_count=1,
    member_count=12,
    rating_count=1_200,
    first_club_size=12,
    max_member_rating_count=300,
)
MANY_CLUBS = Population(
    server_count=200,
    member_count=3_000,
    rating_count=300_000,
    first_club_size=15,
    max_member_rating_count=1_000,
)
LARGE = Population(
    2_000,
    member_count=50_000,
    rating_count=5_000_000,
    first_club_size=5_000,
    max_member_rating_count=10_000,
)


class FilmSampler:
    """A random source of films, weighted by rating count, and of input that refers to them."""

    def __init__(self, dataset: Dataset, rng: random.Random) -> None:
        catalogue = dataset.catalogue
        self.all = [catalogue.get_film_at(row) for row in range(len(catalogue))]
        self.weights = [catalogue.get_rating_summary(film.id)[0] + 1 for film in self.all]
        self.rng, self._catalogue = rng, catalogue
        self._cumulative = list(accumulate(self.weights))

    def sample_film(self) -> Film:
        return self.rng.choices(self.all, cum_weights=self._cumulative)[0]

    def is_unambiguous(self, film: Film) -> bool:
        """Return True if a feed entry identifies `film`, by TMDB id or by title and year."""
        return bool(film.tmdb_id) or (
            match_title(self._catalogue, film.title, film.year).film == film
        )

    def sample_option_value(self) -> str:
        """Return a value for a `film` option, in the format that autocomplete submits."""
        return f"film:{self.sample_film().id}"

    def sample_label(self) -> str:
        """Return the name of a random director, actor, country, series or theme."""
        while not (labels := [*self._catalogue.get_facts(self.sample_film().id).labels.values()]):
            pass
        return self.rng.choice(self.rng.choice(labels))

    def sample_partial_query(self) -> str:
        """Return a random prefix of a generated search query, which may contain typos."""
        film = self.sample_film()
        text = self.rng.choice([*QUERY_GENERATORS.values()])(film, [], self.rng) or film.title
        return text[: self.rng.randint(1, len(text))]

    def sample_stars(self) -> float:
        return self.rng.randint(1, 10) / 2

    def generate_sheet(
        self, name: str, members: list[str], night_count: int, *, omit_years: bool
    ) -> Upload:
        """Return a club sheet of popular films, dated last year."""
        year, rng = time.gmtime().tm_year - 1, self.rng
        popular_rows = nlargest(3 * night_count, range(len(self.all)), key=self.weights.__getitem__)
        rows = [
            (
                f"{year}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
                film.title if omit_years else film.label,
                rng.choice(members),
                *(f"{rng.randint(1, 10)}/10" for _ in members),
            )
            for film in map(self.all.__getitem__, rng.sample(popular_rows, night_count))
        ]
        return Upload(name, write_csv(name, ("Date", "Film", "Picked by", *members), rows).data)

    def generate_export(self, films: list[Film]) -> Upload:
        """Return a Letterboxd ratings.csv with random ratings of `films`, dated today."""
        today = time.strftime("%Y-%m-%d", time.gmtime())
        rows = [(today, film.title, film.year, "", self.sample_stars()) for film in films]
        columns = ("Date", "Name", "Year", "Letterboxd URI", "Rating")
        return Upload("ratings.csv", write_csv("ratings.csv", columns, rows).data)


def add_install_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--large",
        type=Path,
        metavar="DATA_DIR",
        help="use the large install, with a copy of this data directory's catalogue",
    )
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))


async def populate_data_directory(
    data_dir: Path, population: Population, rng: random.Random, catalogue_source: Path | None = None
) -> FilmSampler:
    """Create a database for `population` in `data_dir`, and return a sampler of its catalogue.

    The catalogue is copied from the data directory `catalogue_source`, or is the starter if None.
    """
    if catalogue_source:
        shutil.copytree(catalogue_source / "catalogue", data_dir / "catalogue")
    dataset = await asyncio.to_thread(load_installed_dataset, data_dir / "catalogue")
    if catalogue_source and dataset.is_starter:
        raise SystemExit(f"{catalogue_source} has no full catalogue. Run: matinee catalog update")
    films = FilmSampler(dataset, rng)
    async with open_database(data_dir / "matinee.db"):
        pass
    with (
        closing(sqlite3.connect(data_dir / "matinee.db")) as db,
        db,
        _disable_indexes_and_triggers(db),
    ):
        _populate_database(db, population, films)
    return films


def enable_diary_channels(database: Path) -> None:
    """Set `diary_channel_id` in every club's settings."""
    with closing(sqlite3.connect(database)) as db, db:
        db.executemany(
            "INSERT INTO club_settings (club_id, settings) "
            "VALUES (?, json_object('diary_channel_id', ?))",
            [
                (club, payloads.get_channel_id(club))
                for (club,) in db.execute("SELECT id FROM clubs")
            ],
        )


@contextmanager
def _disable_indexes_and_triggers(db: sqlite3.Connection) -> Iterator[None]:
    """Drop the indexes and triggers of `ratings` during a bulk insert, which they would slow."""
    schema_objects = db.execute(
        "SELECT type, name, sql FROM sqlite_schema WHERE type != 'table' AND tbl_name = 'ratings'"
    ).fetchall()
    for kind, name, _ in schema_objects:
        db.execute(f"DROP {kind} {name}")
    yield
    for *_, sql in schema_objects:
        db.execute(sql)


def _populate_database(db: sqlite3.Connection, population: Population, films: FilmSampler) -> None:
    rng, now = np.random.default_rng(films.rng.getrandbits(64)), int(time.time())
    db.executemany(
        "INSERT INTO clubs (id) VALUES (?)", zip(generate_server_ids(population.server_count))
    )
    for member, film_ids in enumerate(_generate_histories(population, films, rng), 1):
        person, club = FIRST_PERSON_ID + member, population.get_server_id(member)
        db.execute("INSERT INTO people (id) VALUES (?)", [person])
        db.execute(
            "INSERT INTO memberships (club_id, person_id, name, sharing, checked_at) "
            "VALUES (?, ?, ?, 'all', ?)",
            [club, person, payloads.build_user(person)["username"], now],
        )
        stars = (2 * rng.normal(rng.normal(3.5, 0.4), 0.9, len(film_ids))).round().clip(1, 10) / 2
        dates = now - rng.integers(10**6, 10**8, len(film_ids))
        rows = list(zip(repeat(person), film_ids, stars.tolist(), dates.tolist()))
        db.executemany(
            "INSERT INTO ratings (person_id, film_id, stars, rated_at, place) "
            "VALUES (?, ?, ?, ?, 0)",
            rows,
        )
        db.executemany(
            "INSERT INTO club_ratings (person_id, film_id, club_id, stars, rated_at) "
            f"VALUES (?, ?, {club}, ?, ?)",
            rows[::RATINGS_PER_CLUB_RATING],
        )
    _insert_nights(db, population, rng)
    rated_film_ids = {film_id for (film_id,) in db.execute("SELECT film_id FROM ratings")}
    db.executemany(
        "INSERT INTO films (id, title, year, genres, imdb_id, tmdb_id) VALUES (?, ?, ?, ?, ?, ?)",
        [
            (film.id, film.title, film.year, film.genres, film.imdb_id, film.tmdb_id)
            for film in films.all
            if film.id in rated_film_ids
        ],
    )


def _insert_nights(
    db: sqlite3.Connection, population: Population, rng: np.random.Generator
) -> None:
    """Insert weekly nights for last year, attended by the members who rated each film."""
    club, year = population.get_server_id(1), time.gmtime().tm_year - 1
    raters_sql = f"""
        SELECT person_id FROM memberships CROSS JOIN ratings USING (person_id)
        WHERE club_id = {club} AND film_id = ? LIMIT {MAX_ATTENDEES}
    """
    popular_films = db.execute(
        "SELECT film_id FROM memberships CROSS JOIN ratings USING (person_id) WHERE club_id = ? "
        "GROUP BY film_id ORDER BY count(*) DESC LIMIT ?",
        [club, NIGHT_COUNT],
    ).fetchall()
    for week, (film_id,) in enumerate(popular_films):
        start = datetime(year, 1, 2, 20, tzinfo=UTC) + timedelta(weeks=week)
        attendee_ids = [person for (person,) in db.execute(raters_sql, [film_id])]
        [(night,)] = db.execute(
            "INSERT INTO nights (club_id, channel_id, plan, slot, starts_at, ends_at, state, "
            "picker_id, reveal_at, film_id) VALUES (?1, ?2, '{}', ?3, ?4, ?4, 'over', ?5, ?4, ?6) "
            "RETURNING id",
            [club, payloads.get_channel_id(club), f"{start:%Y-%m-%dT%H:%M}", int(start.timestamp()),
             attendee_ids[week % min(len(attendee_ids), 8)], film_id],
        )  # fmt: skip
        db.executemany(
            "INSERT INTO reveals (night_id, person_id, predicted) VALUES (?, ?, ?)",
            zip(repeat(night), attendee_ids, rng.normal(3.6, 0.4, len(attendee_ids)).tolist()),
        )
        db.executemany(
            "INSERT INTO rsvps (night_id, person_id, answer, answered_at) VALUES (?, ?, 'yes', 0)",
            zip(repeat(night), attendee_ids),
        )


def _generate_histories(
    population: Population, films: FilmSampler, rng: np.random.Generator
) -> Iterator[list[int]]:
    """Yield each member's rated film ids. The rating counts are log-normally distributed."""
    activity = rng.lognormal(0, 1, population.member_count - 1)
    counts = 1 + rng.multinomial(
        population.rating_count - population.max_member_rating_count - len(activity),
        activity / activity.sum(),
    )
    ids, cumulative = np.array([film.id for film in films.all]), np.cumsum(films.weights)
    for count in [*counts.clip(max=len(ids) // 2), population.max_member_rating_count]:
        rows: set[int] = set()
        while missing_count := count - len(rows):
            rows.update(
                cumulative.searchsorted(rng.uniform(0, cumulative[-1], missing_count)).tolist()
            )
        yield ids[sorted(rows)].tolist()
