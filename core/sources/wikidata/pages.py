"""The division of Wikidata's films into stages and pages, in the order of fetching."""

from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple, Self

RECENT_YEAR_COUNT = 3
"""The number of years, including the current one, whose films count as recent."""
TV_PAGE_PREFIX = "tv-series"

_FIRST_YEAR = 1870
# A sitelink is a link to a wiki article. A new film has few, so its threshold is lower.
_RECENT_SITELINKS = range(2, 10_000)
_OLDER_SITELINKS = range(6, 10_000)
_POPULAR_SITELINKS = range(20, 10_000)
_LESS_POPULAR_SITELINKS = range(_OLDER_SITELINKS.start, _POPULAR_SITELINKS.start)
# The first year of each page. Later years have more films, so their ranges are shorter.
_POPULAR_START_YEARS = (_FIRST_YEAR, 1980, 2000, 2012)
_LESS_POPULAR_START_YEARS = (_FIRST_YEAR, 1950, 1970, 1990, 2000, 2007, 2013, 2018)


class Stage(StrEnum):
    """A group of pages that is installed as soon as it is fetched. The value is shown to users."""

    RECENT = "films of the last three years"
    BEST_KNOWN = "best-known older films"
    REMAINING = "other older films and TV series"


class Selection(NamedTuple):
    """The items that have a date in `years` and a sitelink count in `sitelinks`."""

    years: range
    sitelinks: range
    is_tv: bool = False

    def split(self) -> list[Self]:
        """Return two halves, the newer or more linked one first, or [] if it cannot be split."""
        if len(self.years) > 1:
            middle = len(self.years) // 2
            halves = self.years[middle:], self.years[:middle]
            return [self._replace(years=half) for half in halves]
        if len(self.sitelinks) > 1:
            # Most items have few sitelinks, so the median is near the lower bound.
            middle = min(self.sitelinks.start, len(self.sitelinks) // 2)
            halves = self.sitelinks[middle:], self.sitelinks[:middle]
            return [self._replace(sitelinks=half) for half in halves]
        return []


class Page(NamedTuple):
    """A selection that is stored in one file, and is skipped if its queries keep failing."""

    name: str
    stage: Stage
    selection: Selection
    is_recent: bool = False


def list_pages(current_year: int) -> list[Page]:
    """Return all pages in the order of fetching."""
    recent_years = range(current_year + 1 - RECENT_YEAR_COUNT, current_year + 2)

    def list_older_pages(
        stage: Stage, start_years: tuple[int, ...], sitelinks: range
    ) -> list[Page]:
        name = stage.name.lower().replace("_", "-")
        return [
            Page(f"{name}-{start}", stage, Selection(range(start, stop), sitelinks))
            for start, stop in pairwise([*start_years, recent_years.start])
        ][::-1]

    recent_tv = Selection(recent_years, _RECENT_SITELINKS, is_tv=True)
    older_tv = Selection(range(_FIRST_YEAR, recent_years.start), _OLDER_SITELINKS, is_tv=True)
    return [
        Page("recent", Stage.RECENT, Selection(recent_years, _RECENT_SITELINKS), is_recent=True),
        *list_older_pages(Stage.BEST_KNOWN, _POPULAR_START_YEARS, _POPULAR_SITELINKS),
        Page(f"{TV_PAGE_PREFIX}-recent", Stage.REMAINING, recent_tv, is_recent=True),
        Page(TV_PAGE_PREFIX, Stage.REMAINING, older_tv),
        *list_older_pages(Stage.REMAINING, _LESS_POPULAR_START_YEARS, _LESS_POPULAR_SITELINKS),
    ]
