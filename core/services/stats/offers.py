"""The announcement that offers each club its year in review, once every January."""

from typing import NamedTuple

from core.durations import DAY
from core.models.jobs import PostKind
from core.services.service import Service
from core.services.stats.years import get_year_range
from core.storage.queries import announcements
from core.storage.queries.clubs import club_settings
from core.storage.queries.nights import past_nights
from core.time_parser.parser import to_local_datetime

MIN_NIGHT_COUNT = 3
_EARLIEST_HOUR = 10


class YearOffer(NamedTuple):
    year: int
    organiser_id: int | None


class YearOfferService(Service):
    async def schedule_offers(self) -> None:
        """In January, schedule the offer for each club with `MIN_NIGHT_COUNT` nights last year.

        A club's offer is scheduled only from `_EARLIEST_HOUR` on, in its own time zone.
        """
        now = self._clock()
        # Every time zone's offset from UTC is less than one day.
        january_dates = [
            day
            for day in (to_local_datetime(now + offset, "UTC") for offset in (-DAY, DAY))
            if day.month == 1
        ]
        if not january_dates:
            return
        year = january_dates[0].year - 1
        notified_club_ids = await announcements.list_notified_club_ids(
            self._db, PostKind.YEAR_OFFER, year
        )
        active_club_ids = await past_nights.list_active_club_ids(
            self._db, MIN_NIGHT_COUNT, *get_year_range(year, "UTC")
        )
        for club_id in set(active_club_ids) - notified_club_ids:
            settings = await club_settings.get_club_settings(self._db, club_id)
            local_now = to_local_datetime(now, settings.time_zone)
            if local_now.month != 1 or local_now.hour < _EARLIEST_HOUR:
                continue
            async with self._db.begin_transaction() as tx:
                last_channel_id, _ = await past_nights.get_last_channel_and_organiser(tx, club_id)
                destination = {
                    "club_id": club_id,
                    "channel_id": settings.channel_id or last_channel_id,
                }
                await announcements.schedule_announcement_once(
                    tx, PostKind.YEAR_OFFER, year, **destination, now=now
                )

    async def get_offer(self, club_id: int, announcement_id: int) -> YearOffer:
        _, organiser_id = await past_nights.get_last_channel_and_organiser(self._db, club_id)
        return YearOffer(
            await announcements.get_announcement_occasion(self._db, announcement_id), organiser_id
        )
