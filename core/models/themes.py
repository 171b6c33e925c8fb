"""Themes: named film filters that restrict a ballot or a night."""

from dataclasses import dataclass, replace

from core.recommend.ranking.filters import NO_FILTERS, Filters


@dataclass(frozen=True, slots=True)
class Theme:
    name: str | None = None
    filters: Filters = NO_FILTERS
    about: str | None = None
    """The name of the topic in `filters`."""
    nights: int | None = None
    """How many nights of a series it applies to, including this one. None means all."""
    author_id: int | None = None
    """The person who typed `name`. The name is deleted when their data is erased."""

    @property
    def for_next_night(self) -> Theme | None:
        """The theme for the series' next night, or None if it expires with this night."""
        if self.nights is None:
            return self
        return replace(self, nights=self.nights - 1) if self.nights > 1 else None
