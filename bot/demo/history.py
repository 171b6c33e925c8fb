"""Generation of the sample club's nights and ratings for the previous year."""

from datetime import UTC, datetime

import numpy as np

from bot.demo.sample import DEFAULT_MEAN_STARS, LAST_YEARS_FILMS, PERSONAS
from core.catalogue.title_matching import match_title
from core.models.requester import Requester
from core.runtime.container import Resources
from core.services.nights.permissions import UnconfirmedError
from core.services.nights.recording import NightRecordingService
from core.services.nights.reveals import RevealService
from core.services.ratings.ratings import RatingService

ABSENCE_PERIOD = 7


async def record_last_years_nights(
    resources: Resources, members: list[Requester], channel_id: int
) -> None:
    catalogue, rng = resources.active_dataset.current.catalogue, np.random.default_rng(0)
    year, organiser = datetime.fromtimestamp(resources.clock(), UTC).year - 1, members[0]
    for month, (title, release_year) in enumerate(LAST_YEARS_FILMS, 1):
        if not (film := match_title(catalogue, title, release_year).film):
            continue
        start = int(datetime(year, month, 15, 20, tzinfo=UTC).timestamp())
        picker_id = members[(month - 1) % len(members)].person_id
        night = await NightRecordingService(resources).record_past_night(
            organiser, channel_id, film.id, start, picker_id
        )
        mean_stars = catalogue.get_rating_summary(film.id)[1] or DEFAULT_MEAN_STARS
        for member_index, (member, persona) in enumerate(zip(members, PERSONAS, strict=True)):
            if (month + member_index) % ABSENCE_PERIOD:
                stars = persona.compute_stars(mean_stars + rng.normal(0, 0.3), film.genres)
                await RatingService(resources).rate_film(member, film.id, stars, None)
        checksum = UnconfirmedError(night, resources.clock()).checksum
        await RevealService(resources).reveal_ratings(organiser, night.id, checksum)
