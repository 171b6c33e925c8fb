"""The filter criteria that a member can set on a list of films."""

from typing import NamedTuple

from core.recommend.arrays import Bools, FilmColumns


class Filters(NamedTuple):
    """Filter criteria. Buttons and documents persist them as JSON: add fields last, with defaults.

    `core.selection.film_filter` applies the criteria that need a film's facts. The ranking
    functions apply `min_stars`.
    """

    genre: int = 0
    """A bit mask of required genres. A film must have all of them."""
    avoid: int = 0
    """A bit mask of excluded genres. If it is set, a film with unknown genres is excluded too."""
    first_year: int = 0
    last_year: int = 0
    """Both bounds are inclusive, and 0 is unbounded. A film without a year fails either bound."""
    min_stars: float = 0.0
    """The minimum predicted rating."""
    about: str = ""
    """The key of a topic; see `core.catalogue.topics`."""
    max_minutes: int = 0
    """The maximum runtime, or 0 for no limit. A film with an unknown runtime fails a limit."""

    @property
    def has_film_criteria(self) -> bool:
        """Whether any criterion other than `min_stars` is set."""
        return self._replace(min_stars=0) != NO_FILTERS

    def match_films(self, films: FilmColumns) -> Bools:
        """Return a mask of the `films` that match the genre and year criteria only."""
        mask: Bools = (films.genres & self.genre) == self.genre
        if self.avoid:
            mask &= (films.genres != 0) & (films.genres & self.avoid == 0)
        if self.first_year or self.last_year:
            mask &= films.years >= max(self.first_year, 1)
        if self.last_year:
            mask &= films.years <= self.last_year
        return mask


NO_FILTERS = Filters()
