"""Casting and withdrawing votes on a private ballot."""

from dataclasses import dataclass

from core.errors import ErrorCode, MatineeError
from core.models.polls import Poll, PollState, PollTransition
from core.models.requester import Requester
from core.services.polls.polls import get_published_poll
from core.services.service import Service
from core.storage.engine.database import Reader, Transaction
from core.storage.queries.clubs import people
from core.storage.queries.nights import attendance
from core.storage.queries.polls import votes
from core.voting.tally import VotingMethod

type _PollAndSlots = tuple[Poll, tuple[int, ...]]


@dataclass(frozen=True, slots=True)
class VoterBallot:
    poll: Poll
    chosen_slots: tuple[int, ...]
    """The slots that the voter chose, in the order of selection."""
    predicted_stars: dict[int, float | None]
    own_stars: dict[int, float | None]


class VoteService(Service):
    """Reads and writes one voter's votes.

    `sequence_number` orders a voter's button presses: it increases with time, and is identical if a
    press is delivered twice. The poll's state is checked in the transaction that saves the vote, so
    the poll cannot close in between.
    """

    async def get_ballot(self, requester: Requester, poll_id: int) -> VoterBallot:
        async def read_vote(db: Reader) -> _PollAndSlots:
            poll = await self._get_votable_poll(db, requester, poll_id)
            return poll, await votes.list_voted_slots(db, poll, requester.person_id)

        return await self._build_voter_ballot(requester, *await self._db.read(read_vote))

    async def cast_vote(
        self, requester: Requester, poll_id: int, slot: int, sequence_number: int
    ) -> VoterBallot:
        async def save_vote(tx: Transaction) -> _PollAndSlots:
            poll = await self._get_votable_poll(tx, requester, poll_id)
            if slot not in poll.active_entries:
                raise MatineeError(
                    "That film has left the ballot. Press Vote on the poll again.",
                    ErrorCode.INVALID_BALLOT,
                )
            store_vote = (
                votes.set_single_vote
                if poll.rules.voting is VotingMethod.SINGLE
                else votes.insert_vote
            )
            await people.ensure_person(tx, requester.person_id)
            await store_vote(tx, poll_id, requester.person_id, slot, sequence_number)
            return poll, await votes.list_voted_slots(tx, poll, requester.person_id)

        return await self._build_voter_ballot(requester, *await self._db.write(save_vote))

    async def withdraw_vote(
        self, requester: Requester, poll_id: int, slot: int | None, sequence_number: int
    ) -> VoterBallot:
        """Delete the requester's vote for `slot`, or all of their votes if `slot` is None."""

        async def delete_vote(tx: Transaction) -> _PollAndSlots:
            poll = await self._get_votable_poll(tx, requester, poll_id)
            slots = [
                candidate_slot
                for candidate_slot in range(poll.next_slot)
                if slot
                in (None, candidate_slot, poll.canonical_slots.get(candidate_slot, candidate_slot))
            ]
            await votes.delete_votes(tx, poll_id, requester.person_id, slots, sequence_number)
            return poll, await votes.list_voted_slots(tx, poll, requester.person_id)

        return await self._build_voter_ballot(requester, *await self._db.write(delete_vote))

    async def _get_votable_poll(self, db: Reader, requester: Requester, poll_id: int) -> Poll:
        poll = await get_published_poll(db, requester.club_id, poll_id)
        if poll.state is PollState.CANCELLED:
            raise MatineeError("That poll was cancelled.", ErrorCode.POLL_CLOSED)
        if not poll.can_transition(PollTransition.VOTE) or poll.closes_at <= self._clock():
            raise MatineeError(
                "That poll has closed and takes no more votes. See /poll result.",
                ErrorCode.POLL_CLOSED,
            )
        night_id = poll.night_id if poll.rules.only_coming else None
        if night_id and not await attendance.is_attending(db, night_id, requester.person_id):
            raise MatineeError(
                "This poll is for those who are coming. Say yes to the night first.",
                ErrorCode.NOT_ATTENDING,
            )
        return poll

    async def _build_voter_ballot(
        self, requester: Requester, poll: Poll, chosen_slots: tuple[int, ...]
    ) -> VoterBallot:
        context = await self._contexts.get_context(requester)
        profile, films = (
            context.requester_profile,
            {slot: entry.film for slot, entry in poll.ballot.items()},
        )
        predicted_stars = context.predict_stars_for_films(profile.member, films.values())
        own_stars = {slot: profile.find_stars(film.id) for slot, film in films.items()}
        return VoterBallot(
            poll, chosen_slots, dict(zip(films, predicted_stars, strict=True)), own_stars
        )
