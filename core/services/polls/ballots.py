"""Building ballots: a poll draft that its creator edits, and a night's automatic ballot."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from core.catalogue.film import Film
from core.durations import DAY
from core.errors import ErrorCode, MatineeError
from core.models.jobs import PostKind, StepKind
from core.models.polls import BallotEntry, Poll, PollRules, PollTransition
from core.models.requester import Requester
from core.models.themes import Theme
from core.services.clubs.settings import require_organiser
from core.services.polls.backlog import store_film_for_club
from core.services.polls.candidates import get_theme_filters, select_candidate_entries
from core.services.polls.film_lists import parse_film_list
from core.services.predictions.groups import GroupRecommendation, GroupRecommender, GroupService
from core.services.service import Service
from core.storage.engine.database import Reader, Transaction
from core.storage.queries import jobs
from core.storage.queries.clubs import club_settings, people
from core.storage.queries.polls import nominations, polls, votes
from core.voting.tally import VotingMethod

MAX_FILMS = 10
MAX_OPEN_POLLS = 25
DRAFT_RETENTION_SECONDS = DAY


@dataclass(frozen=True, slots=True)
class PollRequest:
    """The options of a new poll. None selects the club's default."""

    film_ids: Sequence[int] = ()
    unresolved_title_count: int = 0
    """The number of ambiguous titles, which are added once the creator has resolved them."""
    size: int | None = None
    """The ballot size. If None, two or more named films form the whole ballot."""
    voting: VotingMethod | None = None
    length: int | None = None
    hidden_counts: bool | None = None
    question: str | None = None
    theme: Theme | None = None
    from_watchlists: bool = False


@dataclass(frozen=True, slots=True)
class BallotPreview:
    poll: Poll
    picks: list[GroupRecommendation]
    """The group's prediction for each film, in ballot order."""
    started_at: int


class BallotService(Service):
    async def resolve_film_names(self, requester: Requester, text: str) -> dict[str, Film | None]:
        catalogues = await (await self._contexts.get_context(requester)).list_catalogues()
        return await asyncio.to_thread(parse_film_list, catalogues, text, MAX_FILMS)

    async def create_draft(
        self, requester: Requester, channel_id: int, request: PollRequest
    ) -> BallotPreview:
        settings = await club_settings.get_club_settings(self._db, requester.club_id)
        require_organiser(requester, settings)
        rules = PollRules(
            request.voting or settings.voting,
            settings.hidden_counts if request.hidden_counts is None else request.hidden_counts,
            request.length or settings.poll_length,
            request.question,
            theme=request.theme,
            from_watchlists=request.from_watchlists,
        )
        film_ids = [*dict.fromkeys(request.film_ids)]
        entries = [await self._build_named_entry(requester, film_id) for film_id in film_ids]
        named_count = len(entries) + request.unresolved_title_count
        size = request.size or (named_count if named_count > 1 else settings.ballot_size)
        group = await GroupService(self._resources).load_group(requester.club_id, None)
        candidate_entries = await select_candidate_entries(
            self._db, group, rules, size - named_count, film_ids
        )
        ballot = dict(enumerate(entries + candidate_entries))
        poll = Poll(0, requester.club_id, channel_id, requester.person_id, None, rules, ballot)
        async with self._db.begin_transaction() as tx:
            await people.ensure_person(tx, requester.person_id)
            await people.ensure_club(tx, requester.club_id)
            for entry in entries:
                await store_film_for_club(tx, requester, entry.film)
            poll = await polls.insert_poll(tx, poll)
            await jobs.schedule_job(
                tx, StepKind.DISCARD_POLL, poll, self._clock() + DRAFT_RETENTION_SECONDS
            )
        return await self._build_preview(poll, group)

    async def get_latest_draft_id(self, requester: Requester) -> int:
        poll = await polls.find_latest_draft(self._db, requester.club_id, requester.person_id)
        if poll is None:
            raise MatineeError(
                "You have no poll waiting to open. Start one with /poll create.",
                ErrorCode.DRAFT_EXPIRED,
            )
        return poll.id

    async def add_film(self, requester: Requester, poll_id: int, film_id: int) -> BallotPreview:
        entry = await self._build_named_entry(requester, film_id)
        async with self._db.begin_transaction() as tx:
            poll = await _get_own_draft(tx, requester, poll_id)
            if film_id not in poll.film_ids:
                if len(poll.ballot) >= MAX_FILMS:
                    raise MatineeError(
                        f"A ballot holds {MAX_FILMS} films. Remove one first.",
                        ErrorCode.LIMIT_EXCEEDED,
                    )
                await store_film_for_club(tx, requester, entry.film)
                # Drop the removed entries, since restoring them could exceed `MAX_FILMS`.
                poll = await polls.save_ballot(tx, poll, {**poll.ballot, poll.next_slot: entry})
        return await self._build_preview(
            poll, await GroupService(self._resources).load_group(poll.club_id, None)
        )

    async def remove_film(
        self, requester: Requester, poll_id: int, slot: int, *, refill: bool
    ) -> BallotPreview:
        """Remove the film in `slot`. With `refill`, replace it with the next candidate, if any."""
        group = await GroupService(self._resources).load_group(requester.club_id, None)
        async with self._db.begin_transaction() as tx:
            poll = await _get_own_draft(tx, requester, poll_id)
            if slot in (ballot := poll.ballot):
                swapped_out_ids = [*poll.swapped_out, ballot[slot].film.id]
                excluded_ids = [*swapped_out_ids, *poll.film_ids]
                candidate_entries = await select_candidate_entries(
                    tx, group, poll.rules, int(refill), excluded_ids
                )
                if candidate_entries:
                    ballot[slot] = candidate_entries[0]
                else:
                    del ballot[slot]
                poll = await polls.apply_poll_transition(
                    tx, poll, PollTransition.EDIT, swapped_out=swapped_out_ids
                )
                poll = await polls.save_ballot(tx, poll, poll.removed_entries | ballot)
        return await self._build_preview(poll, group)

    async def open_draft(self, requester: Requester, poll_id: int) -> Poll:
        async with self._db.begin_transaction() as tx:
            poll = await _get_own_draft(tx, requester, poll_id)
            require_organiser(requester, await club_settings.get_club_settings(tx, poll.club_id))
            if len(poll.ballot) < 2:
                raise MatineeError(
                    "A poll needs at least two films. Add one first.", ErrorCode.INVALID_BALLOT
                )
            if len(await polls.list_open_polls(tx, poll.club_id)) >= MAX_OPEN_POLLS:
                raise MatineeError(
                    f"{MAX_OPEN_POLLS} polls are open here. Close one first.",
                    ErrorCode.LIMIT_EXCEEDED,
                )
            return await open_poll(tx, poll, self._clock())

    async def discard_draft(self, club_id: int, poll_id: int) -> None:
        async with self._db.begin_transaction() as tx:
            await polls.delete_draft_poll(tx, club_id, poll_id)

    async def _build_preview(self, poll: Poll, group: GroupRecommender) -> BallotPreview:
        expires_at = await jobs.find_due_time(self._db, StepKind.DISCARD_POLL, poll.id)
        started_at = expires_at - DRAFT_RETENTION_SECONDS if expires_at else self._clock()
        return BallotPreview(
            poll, group.score_films([entry.film for entry in poll.ballot.values()]), started_at
        )

    async def _build_named_entry(self, requester: Requester, film_id: int) -> BallotEntry:
        film = (await self._contexts.get_context(requester)).get_film(film_id)
        for nomination in await nominations.list_matching_nominations(
            self._db, requester.club_id, film_id=film_id
        ):
            return BallotEntry(film, nomination.person_id, pitch=nomination.pitch)
        return BallotEntry(film)


async def open_poll(tx: Transaction, poll: Poll, now: int, *, notifies: bool = True) -> Poll:
    closes_at = now + poll.rules.length
    poll = await polls.apply_poll_transition(
        tx, poll, PollTransition.OPEN, closes_at=closes_at, swapped_out=[]
    )
    await jobs.delete_subject_jobs(tx, poll.id, StepKind.DISCARD_POLL)
    await jobs.schedule_job(tx, PostKind.POLL_CARD, poll, now, notifies=notifies)
    await jobs.schedule_job(tx, StepKind.CLOSE_POLL, poll, poll.closes_at)
    return poll


async def refill_ballot(tx: Transaction, poll: Poll, group: GroupRecommender) -> None:
    """Replace the ballot's suggested and removed films with the best current candidates.

    Do nothing once the poll has a vote.
    """
    if not poll.can_transition(PollTransition.AMEND) or await votes.has_votes(tx, poll.id):
        return
    named_films = [
        entry.film for entry in poll.ballot.values() if not (entry.suggested or entry.wanted)
    ]
    # With `from_watchlists`, watchlist films have priority and may displace nominations.
    retained_films = (
        []
        if poll.rules.from_watchlists
        else group.filter_films(named_films, get_theme_filters(poll.rules))
    )
    ballot = {slot: entry for slot, entry in poll.ballot.items() if entry.film in retained_films}
    excluded_ids = [entry.film.id for entry in (ballot | poll.removed_entries).values()]
    free_slot_count = (await club_settings.get_club_settings(tx, poll.club_id)).ballot_size - len(
        ballot
    )
    # Never reuse a slot for a different film, since a voter may have the old ballot open.
    slots = {entry.film.id: slot for slot, entry in poll.ballot.items()}
    candidate_entries = await select_candidate_entries(
        tx, group, poll.rules, free_slot_count, excluded_ids
    )
    for new_slot, entry in enumerate(candidate_entries, poll.next_slot):
        ballot[slots.get(entry.film.id, new_slot)] = entry
    if ballot != poll.ballot:
        await polls.save_ballot(tx, poll, ballot)


async def _get_own_draft(db: Reader, requester: Requester, poll_id: int) -> Poll:
    poll = await polls.find_poll(db, poll_id)
    if poll is None or (poll.club_id, poll.creator_id) != (requester.scope_id, requester.person_id):
        raise MatineeError(
            "That draft has expired. Start again with /poll create.", ErrorCode.DRAFT_EXPIRED
        )
    if not poll.can_transition(PollTransition.EDIT):
        raise MatineeError(
            "That poll has opened, so its ballot is fixed.", ErrorCode.INVALID_BALLOT
        )
    return poll
