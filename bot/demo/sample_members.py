"""Simulated members who vote, RSVP and rate in every poll and night, whoever created it."""

from itertools import count

from bot.demo.sample import DEFAULT_MEAN_STARS, PERSONAS, Persona
from core.catalogue.film import Film
from core.models.nights import NightState, Rsvp
from core.models.requester import Requester
from core.runtime.container import Resources
from core.services.nights.date_polls import DatePollService
from core.services.nights.nights import NightService
from core.services.polls.polls import PollService
from core.services.polls.votes import VoteService
from core.services.ratings.ratings import RatingService

VOTES_PER_MEMBER = 2
"""The number of films that each sample member votes for in a poll."""


class SampleMembers:
    def __init__(self, resources: Resources, requesters: list[Requester]) -> None:
        self._resources = resources
        self._personas = list(zip(requesters, PERSONAS, strict=True))
        self._club_id = requesters[0].club_id
        self._handled_subjects = set[tuple[str, int]]()
        self._interaction_ids = count(1)

    async def respond_to_new_events(self) -> bool:
        """Respond to each poll and night not yet handled. Return True if there was one."""
        before = len(self._handled_subjects)
        await self._vote_on_dates()
        await self._join_and_rate_nights()
        await self._vote_in_polls()
        return len(self._handled_subjects) > before

    async def _vote_on_dates(self) -> None:
        """Mark every member as available at the last time, and alternate members at all times."""
        polls = DatePollService(self._resources)
        for poll in await polls.list_open_date_polls(self._club_id):
            times = [*poll.availability] if self._is_new("dates", poll.night.id) else []
            for member_index, (requester, _) in enumerate(self._personas):
                for time in times[-1:] if member_index % 2 else times:
                    await polls.set_availability(
                        requester, poll.night.id, time.start, is_available=True
                    )

    async def _join_and_rate_nights(self) -> None:
        nights = NightService(self._resources)
        for night in await nights.list_unfinished_nights(self._club_id):
            if night.state is NightState.OPEN and self._is_new("night", night.id):
                for requester, _ in self._personas:
                    await nights.submit_rsvp(requester, night.id, Rsvp.YES)
            film = night.film if night.state is NightState.RATING else None
            if film and self._is_new("rating", night.id):
                # The last member does not rate, so the reveal waits until the visitor skips ahead.
                for requester, persona in self._personas[:-1]:
                    stars = self._compute_stars(persona, film)
                    await RatingService(self._resources).rate_film(requester, film.id, stars, None)

    async def _vote_in_polls(self) -> None:
        for poll in (await PollService(self._resources).list_polls(self._club_id, 0)).items:
            if not poll.is_open or ("poll", poll.id) in self._handled_subjects:
                continue
            for requester, persona in self._personas:
                stars_by_slot = {
                    slot: self._compute_stars(persona, entry.film)
                    for slot, entry in poll.ballot.items()
                }
                for slot in sorted(stars_by_slot, key=stars_by_slot.__getitem__, reverse=True)[
                    :VOTES_PER_MEMBER
                ]:
                    await VoteService(self._resources).cast_vote(
                        requester, poll.id, slot, next(self._interaction_ids)
                    )
            # Mark the poll last, so that voting is retried if a ballot change made it fail.
            self._handled_subjects.add(("poll", poll.id))

    def _is_new(self, kind: str, subject_id: int) -> bool:
        is_new = (kind, subject_id) not in self._handled_subjects
        self._handled_subjects.add((kind, subject_id))
        return is_new

    def _compute_stars(self, persona: Persona, film: Film) -> float:
        _, mean_stars = self._resources.active_dataset.current.catalogue.get_rating_summary(film.id)
        return persona.compute_stars(mean_stars or DEFAULT_MEAN_STARS, film.genres)
