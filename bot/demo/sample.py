"""The sample club's fictional members (personas) and their synthetic ratings."""

from dataclasses import dataclass

import numpy as np

from core.genres import encode_genre_mask
from core.models.requester import Requester
from core.runtime.container import Resources
from core.services.ratings.ratings import RatingService

OLDER_POOL_SIZE, OLDER_FILMS_PER_MEMBER = 150, 25
RECENT_YEARS, RECENT_POOL_SIZE_PER_YEAR, RECENT_FILMS_PER_MEMBER = 6, 4, 10
DEFAULT_MEAN_STARS = 3.5


@dataclass(frozen=True, slots=True)
class Persona:
    name: str
    bias: float
    liked_genres: tuple[str, ...]
    disliked_genres: tuple[str, ...]
    nominated_title: str
    pitch: str | None = None

    def compute_stars(self, mean_stars: float, genres: int) -> float:
        """Return the persona's rating of a film with average `mean_stars` and genre mask `genres`.

        The rating is `mean_stars + bias + 0.8 * (is_liked - is_disliked)`, rounded to half stars
        and clamped to the range 0.5 to 5.
        """
        is_liked, is_disliked = (
            bool(genres & encode_genre_mask(names))
            for names in (self.liked_genres, self.disliked_genres)
        )
        stars = mean_stars + self.bias + 0.8 * (is_liked - is_disliked)
        return min(max(round(stars * 2) / 2, 0.5), 5)


PERSONAS = (
    Persona(
        "Sample Critic",
        -0.6,
        ("Drama", "Crime"),
        ("Action", "Comedy"),
        "Chinatown (1974)",
        "The best script ever filmed. No arguments.",
    ),
    Persona(
        "Sample Romantic", 0.3, ("Romance", "Comedy"), ("Thriller", "War"), "Notting Hill (1999)"
    ),
    Persona(
        "Sample Space Cadet",
        0.1,
        ("Sci-Fi", "Action"),
        ("Romance", "Drama"),
        "Galaxy Quest (1999)",
        "Funnier than it has any right to be.",
    ),
    Persona(
        "Sample Big Kid", 0.6, ("Animation", "Adventure"), ("Crime", "Horror"), "Ratatouille (2007)"
    ),
)


LAST_YEARS_FILMS = (
    ("Zodiac", 2007),
    ("Before Sunrise", 1995),
    ("Arrival", 2016),
    ("My Neighbor Totoro", 1988),
    ("The Third Man", 1949),
    ("Mamma Mia!", 2008),
    ("Dune", 2021),
    ("Paddington 2", 2017),
    ("Prisoners", 2013),
    ("Past Lives", 2023),
    ("Armageddon", 1998),
    ("Porco Rosso", 1992),
)
"""The title and year of each month's film. The sample members take turns as picker."""


async def rate_as_persona(resources: Resources, requester: Requester, persona: Persona) -> None:
    """Rate a seeded random sample of popular older and recent films as `persona`."""
    catalogue = resources.active_dataset.current.catalogue
    rng = np.random.default_rng(PERSONAS.index(persona))
    rows_by_popularity = np.argsort(-catalogue.effective_counts, kind="stable")
    years = catalogue.columns.years[rows_by_popularity]
    last_years = range(years.max() - RECENT_YEARS + 1, years.max() + 1)
    recent = np.concatenate(
        [rows_by_popularity[years == year][:RECENT_POOL_SIZE_PER_YEAR] for year in last_years]
    )
    older = rows_by_popularity[years < last_years[0]][:OLDER_POOL_SIZE]
    rows = [
        *rng.permutation(older)[:OLDER_FILMS_PER_MEMBER],
        *rng.permutation(recent)[:RECENT_FILMS_PER_MEMBER],
    ]
    for film in map(catalogue.get_film_at, rows):
        if film.title in dict(LAST_YEARS_FILMS):
            continue
        mean_stars = catalogue.get_rating_summary(film.id)[1] or DEFAULT_MEAN_STARS
        stars = persona.compute_stars(mean_stars + rng.normal(0, 0.3), film.genres)
        await RatingService(resources).rate_film(requester, film.id, stars, None)
