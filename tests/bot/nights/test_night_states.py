"""Randomized tests of the state machine invariants of nights and their polls."""

import random
import sqlite3
from contextlib import closing, suppress
from functools import partial

import pytest

from bot.scheduler.steps import run_step
from core.errors import MatineeError
from core.models.jobs import StepKind
from core.models.nights import (
    IN_PROGRESS_STATES,
    NIGHT_TRANSITIONS,
    UNFINISHED_STATES,
    UPCOMING_STATES,
    NightPlan,
    NightState,
    NightTransition,
)
from core.models.polls import POLL_TRANSITIONS
from core.models.requester import Requester
from core.services.nights.nights import NightService
from core.services.nights.permissions import UnconfirmedError
from core.services.nights.reveals import RevealService
from core.services.polls.polls import PollService
from core.services.polls.votes import VoteService
from core.services.startup import open_resources
from core.storage.queries import jobs
from core.storage.queries.nights import nights
from core.storage.queries.polls import polls
from tests.support.steps import DAY, HOUR

CLUB, CHANNEL = 7, 100
ANN = Requester(1, "Ann", CLUB)

ALLOWED_NIGHT_TRANSITIONS = {
    (state, move.target_state)
    for move in NIGHT_TRANSITIONS.values()
    for state in move.source_states
}
# One rescheduling can undo both the start and the poll.
ALLOWED_NIGHT_TRANSITIONS.add(
    (
        *NIGHT_TRANSITIONS[NightTransition.UNDO_START].source_states,
        NIGHT_TRANSITIONS[NightTransition.UNDO_OPEN].target_state,
    )
)
ALLOWED_POLL_TRANSITIONS = {
    (state, move.target_state) for move in POLL_TRANSITIONS.values() for state in move.source_states
}
NEXT_STEP = {
    NightState.PLANNED: StepKind.OPEN_NIGHT,
    NightState.OPEN: StepKind.START_NIGHT,
    NightState.SHOWING: StepKind.END_NIGHT,
    NightState.RATING: StepKind.REVEAL,
}


async def run_with_confirmation(operation):
    try:
        return await operation(checksum=None)
    except UnconfirmedError as error:
        return await operation(checksum=error.checksum)


class ClubSimulation:
    """Runs random actions, and checks database invariants after each action and scheduled job."""

    def __init__(self, seed):
        self.random, self.now = random.Random(seed), 1_800_000_000
        self.night_states, self.poll_states, self.observed_transitions = {}, {}, set()
        self.active_series_names = set()
        """The names of those that nobody has cancelled."""

    def attach(self, resources, connection):
        self.resources, self.nights, self.execute_sql = (
            resources,
            NightService(resources),
            connection.execute,
        )

    async def run_random_operation(self):
        unfinished = [
            night for night, state in self.night_states.items() if state in UNFINISHED_STATES
        ]
        operations = [
            self.move_night,
            self.skip_night,
            self.cast_vote,
            self.pick_film,
            self.cancel_night,
            self.reveal_night,
        ]
        operations += [self.cast_vote, self.run_poll_operation]
        if len(unfinished) < 2:
            await self.plan_night()
        elif self.random.random() < 0.4:
            await self.advance_clock()
        else:
            candidate_ids = unfinished if self.random.random() < 0.8 else [*self.night_states]
            night = await nights.find_night(self.resources.db, self.random.choice(candidate_ids))
            with suppress(MatineeError):
                await self.random.choice(operations)(night)
        await self.check_invariants()

    async def plan_night(self):
        choose = self.random.choice
        plan = NightPlan(
            name=f"night {len(self.night_states)}",
            repeat_weeks=choose([0, 1]),
            take_turns=choose([False, False, True]),
        )
        when, film_id = f"in {choose([1, 5, 100])} hours", choose([0, 0, 1, 2])
        [draft] = await self.nights.create_drafts(ANN, CHANNEL, when, plan, film_id)
        await self.nights.confirm_draft(ANN, draft.id)
        self.active_series_names |= {plan.name} if plan.recurrence else set()

    async def move_night(self, night):
        start = self.now + self.random.choice([HOUR, DAY, 9 * DAY])
        series, replacing = self.random.choices([False, True], k=2)
        await self.nights.reschedule_night(
            ANN, night.id, start, move_series=series, replace_preceding=replacing
        )

    async def skip_night(self, night):
        await run_with_confirmation(partial(self.nights.skip_night, ANN, night.id))

    async def cast_vote(self, night):
        if (poll := await polls.find_night_poll(self.resources.db, night.id)) and poll.ballot:
            slot = self.random.choice([*poll.ballot])
            await VoteService(self.resources).cast_vote(ANN, poll.id, slot, self.now)

    async def run_poll_operation(self, night):
        if poll := await polls.find_night_poll(self.resources.db, night.id):
            service = PollService(self.resources)
            operations = [
                service.close_poll,
                service.cancel_poll,
                partial(service.extend_poll, seconds=HOUR),
            ]
            await self.random.choice(operations)(ANN, poll.id)

    async def pick_film(self, night):
        film_id = self.random.choice([1, 2, 3])
        await run_with_confirmation(partial(self.nights.pick_film, ANN, night.id, film_id))

    async def cancel_night(self, night):
        await run_with_confirmation(partial(self.nights.cancel_night, ANN, night.id))
        self.active_series_names -= {night.plan.name} if night.is_series_head else set()

    async def reveal_night(self, night):
        await run_with_confirmation(
            partial(RevealService(self.resources).reveal_ratings, ANN, night.id)
        )

    async def advance_clock(self):
        """Advance to the next job's due time, or far past it as in a downtime, and run due jobs."""
        first_job = await self.find_next_job()
        self.now = max(self.now, first_job.due_at) + self.random.choice(
            [0, 0, 0, 3 * HOUR, 8 * DAY]
        )
        while (job := await self.find_next_job()) and job.due_at <= self.now:
            await run_step(self.resources, job, job.kind)
            async with self.resources.db.begin_transaction() as tx:
                await jobs.finish_job(tx, job, None, 0)
            await self.check_invariants()

    async def find_next_job(self):
        upcoming_jobs = await jobs.list_upcoming_jobs(self.resources.db, [CHANNEL, CLUB], 1)
        return upcoming_jobs[0] if upcoming_jobs else None

    async def check_invariants(self):
        states = dict(self.execute_sql("SELECT id, state FROM nights"))
        night_transitions = {(old, states[night]) for night, old in self.night_states.items()}
        night_transitions = {(old, new) for old, new in night_transitions if old != new}
        assert night_transitions <= ALLOWED_NIGHT_TRANSITIONS
        self.night_states, self.observed_transitions = (
            states,
            self.observed_transitions | night_transitions,
        )

        poll_states = dict(self.execute_sql("SELECT id, state FROM polls"))
        poll_transitions = {(old, poll_states[poll]) for poll, old in self.poll_states.items()}
        assert {
            (old, new) for old, new in poll_transitions if old != new
        } <= ALLOWED_POLL_TRANSITIONS
        self.poll_states = poll_states

        unfinished = await self.nights.list_unfinished_nights(CLUB)
        scheduled_steps = {
            *self.execute_sql("SELECT task, subject_id FROM jobs WHERE due NOT NULL")
        }
        assert {(NEXT_STEP[night.state], night.id) for night in unfinished} <= scheduled_steps

        series_head_names = [night.plan.name for night in unfinished if night.is_series_head]
        assert sorted(series_head_names) == sorted(self.active_series_names)

        # A seal is stored in advance, and takes effect at the start of the film's first night.
        nights_with_film = [night for night in unfinished if night.film]
        seals = dict(self.execute_sql("SELECT film_id, since FROM seals"))
        assert seals == {night.film.id: night.starts_at for night in reversed(nights_with_film)}
        assert all(n.starts_at <= self.now for n in unfinished if n.state in IN_PROGRESS_STATES)

        night_ids_with_open_poll = {
            night
            for (night,) in self.execute_sql("SELECT night_id FROM polls WHERE state = 'open'")
        }
        assert night_ids_with_open_poll <= {
            n.id for n in unfinished if n.state in UPCOMING_STATES and not n.film
        }


@pytest.mark.parametrize("seed", range(3))
async def test_nights_keep_their_rules_through_any_acts_and_restarts(settings, seed):
    simulation = ClubSimulation(seed)
    for _restart in range(3):
        async with open_resources(settings, lambda: simulation.now) as resources:
            with closing(sqlite3.connect(settings.database_path)) as connection:
                simulation.attach(resources, connection)
                await simulation.check_invariants()
                for _ in range(50):
                    await simulation.run_random_operation()
    assert {new for _, new in simulation.observed_transitions} >= {*NightState} - {
        NightState.DRAFT,
        NightState.PLANNED,
    }
