"""Published polls: status, listing, closing, extending and cancelling."""

import asyncio
from dataclasses import dataclass
from typing import NamedTuple

from core.catalogue.facts import Facts
from core.durations import WEEK
from core.errors import ErrorCode, MatineeError
from core.models.jobs import PostKind, StepKind
from core.models.nights import Night
from core.models.paging import Page, locate_page
from core.models.polls import Poll, PollState, PollTransition
from core.models.requester import Requester
from core.runtime.lookups import DETAILS_TIMEOUT_SECONDS
from core.services import scheduling
from core.services.clubs.settings import ClubSettingsService, can_manage
from core.services.predictions.groups import GroupRecommender, GroupService
from core.services.service import Service
from core.sources.tmdb import Details
from core.storage.engine.database import Reader, Transaction
from core.storage.queries import jobs
from core.storage.queries.nights import nights
from core.storage.queries.polls import nominations, polls, votes
from core.time_parser.parser import MAX_DURATION_SECONDS
from core.voting.outcome import determine_outcome
from core.voting.tally import Tally, tally_votes

PAGE_SIZE = 5


@dataclass(frozen=True, slots=True)
class PollStatus:
    """The publicly visible status of a poll."""

    poll: Poll
    voter_count: int
    scores: dict[int, int] | None
    """The score of each slot, or None if the counts are hidden."""
    night: Night | None


class BallotFilmInfo(NamedTuple):
    """The metadata that a ballot shows for a film."""

    facts: Facts
    details: Details | None


class PollService(Service):
    async def fetch_film_info(
        self, poll: Poll, timeout_seconds: float = DETAILS_TIMEOUT_SECONDS
    ) -> dict[int, BallotFilmInfo]:
        """Return the metadata of each film by slot, or an empty dict if the poll is not open.

        `timeout_seconds` limits the wait for TMDB.
        """
        films = {slot: entry.film for slot, entry in poll.ballot.items() if poll.is_open}
        region = await ClubSettingsService(self._resources).get_region(poll.club_id)
        lookups, catalogue = (
            self._resources.lookups,
            self._resources.active_dataset.current.catalogue,
        )
        film_details = await asyncio.gather(
            *(lookups.fetch_details(film, region, timeout_seconds) for film in films.values())
        )
        return {
            slot: BallotFilmInfo(catalogue.get_facts(film.id), details)
            for (slot, film), details in zip(films.items(), film_details, strict=True)
        }

    async def get_status(self, club_id: int, poll_id: int) -> PollStatus:
        async def read_status(db: Reader) -> PollStatus:
            poll = await get_published_poll(db, club_id, poll_id)
            night = await nights.find_night(db, poll.night_id) if poll.night_id else None
            if poll.outcome:
                return PollStatus(poll, poll.outcome.voters, poll.outcome.scores, night)
            vote_tally = await _tally_poll(db, poll)
            are_scores_visible = poll.is_open and not poll.rules.hidden_counts
            return PollStatus(
                poll,
                vote_tally.voter_count,
                vote_tally.scores if are_scores_visible else None,
                night,
            )

        return await self._db.read(read_status)

    async def list_polls(self, club_id: int, page: int, page_size: int = PAGE_SIZE) -> Page[Poll]:
        page_position = locate_page(
            page, await polls.count_published_polls(self._db, club_id), page_size
        )
        return Page(
            await polls.list_published_polls(self._db, club_id, page_position.offset, page_size),
            page_position,
        )

    async def get_sole_open_poll_id(self, club_id: int) -> int:
        match await polls.list_open_polls(self._db, club_id):
            case [poll]:
                return poll.id
            case []:
                raise MatineeError("No poll is open here.", ErrorCode.POLL_NOT_FOUND)
        raise MatineeError(
            "Several polls are open. Say which one with the option poll.", ErrorCode.AMBIGUOUS_NAME
        )

    async def get_last_closed_poll_id(self, club_id: int) -> int:
        if (poll_id := await polls.find_last_closed_poll_id(self._db, club_id)) is None:
            raise MatineeError(
                "No poll has closed here yet. See /poll list.", ErrorCode.POLL_NOT_FOUND
            )
        return poll_id

    async def authorize_transition(
        self, requester: Requester, poll_id: int, transition: PollTransition
    ) -> PollStatus:
        """Return the poll's status, or raise `MatineeError` if `transition` is not permitted."""
        await _authorize_transition(self._db, requester, poll_id, transition)
        return await self.get_status(requester.club_id, poll_id)

    async def close_poll(self, requester: Requester, poll_id: int) -> Poll:
        poll = await _authorize_transition(self._db, requester, poll_id, PollTransition.CLOSE)
        group = await GroupService(self._resources).load_attendee_group(poll.club_id, poll.night_id)
        async with self._db.begin_transaction() as tx:
            poll = await _authorize_transition(tx, requester, poll_id, PollTransition.CLOSE)
            return await _close_poll(tx, poll, group, self._clock())

    async def close_if_due(self, club_id: int, poll_id: int) -> None:
        if (poll := await polls.find_poll(self._db, poll_id)) is None:
            return
        group = await GroupService(self._resources).load_attendee_group(club_id, poll.night_id)
        async with self._db.begin_transaction() as tx:
            poll, now = await polls.find_poll(tx, poll_id), self._clock()
            if poll and poll.can_transition(PollTransition.CLOSE) and poll.closes_at <= now:
                await _close_poll(tx, poll, group, now)

    async def extend_poll(self, requester: Requester, poll_id: int, seconds: int) -> Poll:
        async with self._db.begin_transaction() as tx:
            poll = await _authorize_transition(tx, requester, poll_id, PollTransition.AMEND)
            closes_at = poll.closes_at + seconds
            night = await nights.find_night(tx, poll.night_id) if poll.night_id else None
            if night and closes_at > night.starts_at:
                raise MatineeError(
                    "That is after the night starts. Move the night, or add less.",
                    ErrorCode.TIME_CONFLICT,
                )
            if closes_at > self._clock() + MAX_DURATION_SECONDS:
                raise MatineeError(
                    f"A poll can close at most {MAX_DURATION_SECONDS // WEEK} weeks from now.",
                    ErrorCode.TIME_OUT_OF_RANGE,
                )
            return await scheduling.reschedule_poll_close(tx, poll, closes_at)

    async def cancel_poll(self, requester: Requester, poll_id: int) -> None:
        async with self._db.begin_transaction() as tx:
            await scheduling.cancel_poll(
                tx, await _authorize_transition(tx, requester, poll_id, PollTransition.CANCEL)
            )


async def get_published_poll(db: Reader, club_id: int, poll_id: int) -> Poll:
    poll = await polls.find_poll(db, poll_id)
    if poll is None or poll.club_id != club_id or poll.state is PollState.DRAFT:
        raise MatineeError("This club has no such poll. See /poll list.", ErrorCode.POLL_NOT_FOUND)
    return poll


async def _authorize_transition(
    db: Reader, requester: Requester, poll_id: int, transition: PollTransition
) -> Poll:
    poll = await get_published_poll(db, requester.club_id, poll_id)
    if not await can_manage(db, requester, poll.creator_id):
        raise MatineeError(
            "Only the poll's creator, an organiser or a manager can do that.",
            ErrorCode.PERMISSION_DENIED,
        )
    poll.require_transition(transition)
    return poll


async def _tally_poll(db: Reader, poll: Poll) -> Tally:
    return tally_votes(poll.rules.voting, [*poll.ballot], await votes.tally_votes(db, poll))


async def _close_poll(tx: Transaction, poll: Poll, group: GroupRecommender, now: int) -> Poll:
    """Tally the votes, close the poll and apply its outcome to the backlog and the night.

    The tally and the close share `tx`, so every vote is either counted or rejected.
    """
    ballot, club_id = poll.ballot, poll.club_id
    nominators = {slot: entry.nominator_id for slot, entry in ballot.items() if entry.nominator_id}
    waits = await nominations.list_nominator_waits(tx, club_id, nominators.values())
    picks = group.score_films([entry.film for entry in ballot.values()])
    outcome = determine_outcome(
        await _tally_poll(tx, poll),
        {slot: waits[person_id] for slot, person_id in nominators.items() if person_id in waits},
        {slot: pick.average for slot, pick in zip(ballot, picks, strict=True)},
    )
    closes_at = min(now, poll.closes_at)
    poll = await polls.apply_poll_transition(
        tx, poll, PollTransition.CLOSE, closes_at=closes_at, outcome=outcome
    )
    # A film that a manager removed was not counted, so it must not return to this ballot.
    await polls.save_ballot(tx, poll, poll.entries)
    await jobs.delete_subject_jobs(tx, poll.id, StepKind.CLOSE_POLL)
    await jobs.schedule_job(tx, PostKind.POLL_RESULT, poll, now)
    if winner := poll.winner:
        await nominations.record_win(tx, club_id, winner.film.id, now)
        await nominations.record_losses(tx, club_id, poll.film_ids)
        if poll.night_id and (night := await nights.find_night(tx, poll.night_id)):
            await scheduling.set_film(tx, night, winner.film, now)
    return poll
