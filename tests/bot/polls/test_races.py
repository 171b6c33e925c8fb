"""Race conditions that simcord does not produce: concurrent clicks, slow channels and crashes."""

import asyncio
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from bot.scheduler.scheduler import MAX_CONCURRENT_JOBS, Scheduler
from core.errors import ErrorCode, MatineeError
from core.models.requester import Requester
from core.services.polls.ballots import BallotService, PollRequest
from core.services.polls.polls import PollService
from core.services.polls.votes import VoteService
from core.services.startup import open_resources
from core.voting.tally import VotingMethod
from tests.support.steps import DAY, FARGO, cast_vote, close_poll, get_post, open_poll, plan_night

CLUB = 7
ANN = Requester(1, "Ann", CLUB)


@pytest.fixture
def clock():
    return [1_800_000_000]


@pytest.fixture
async def resources(settings, clock):
    async with open_resources(settings, lambda: clock[0]) as resources:
        yield resources


async def create_open_poll(resources, voting=VotingMethod.SINGLE, channel_id=100):
    request = PollRequest([1, 2, 3], voting=voting)
    draft = await BallotService(resources).create_draft(ANN, channel_id, request)
    return (await BallotService(resources).open_draft(ANN, draft.poll.id)).id


@pytest.mark.parametrize("taps", [[(0, 1), (1, 2)], [(1, 2), (0, 1)], [(0, 1), (1, 2), (0, 1)]])
async def test_a_then_b_at_once_is_one_vote_for_b_however_they_arrive(resources, taps):
    poll = await create_open_poll(resources)
    await asyncio.gather(
        *(VoteService(resources).cast_vote(ANN, poll, slot, click_id) for slot, click_id in taps)
    )
    assert (await PollService(resources).get_status(CLUB, poll)).scores == {0: 0, 1: 1, 2: 0}


async def test_a_ranking_is_in_the_order_of_the_taps_and_not_of_their_arrival(resources):
    poll = await create_open_poll(resources, VotingMethod.RANKED)
    for slot, click_id in [(0, 3), (2, 1), (1, 2), (2, 1)]:
        ballot = await VoteService(resources).cast_vote(ANN, poll, slot, click_id)
    assert ballot.chosen_slots == (2, 1, 0)
    assert (await PollService(resources).get_status(CLUB, poll)).scores == {2: 2, 1: 1, 0: 0}


async def test_votes_at_the_close_are_counted_or_refused(resources):
    poll = await create_open_poll(resources)

    def cast_votes(people):
        return [
            VoteService(resources).cast_vote(Requester(n, "", CLUB), poll, n % 3, n) for n in people
        ]

    vote_tasks = [*map(asyncio.ensure_future, cast_votes(range(1, 30)))]
    await asyncio.wait(vote_tasks, return_when=asyncio.FIRST_COMPLETED)
    close_task = asyncio.ensure_future(PollService(resources).close_poll(ANN, poll))
    while not close_task.done() and len(vote_tasks) < 500:
        vote_tasks += map(asyncio.ensure_future, cast_votes([len(vote_tasks) + 1]))
        await asyncio.sleep(0)
    outcome = (await close_task).outcome
    results = await asyncio.gather(*vote_tasks, *cast_votes([9999]), return_exceptions=True)

    accepted_ballots = [result for result in results if not isinstance(result, MatineeError)]
    assert 0 < len(accepted_ballots) < len(results)
    assert Counter(outcome.scores) == Counter(ballot.chosen_slots[0] for ballot in accepted_ballots)


async def test_a_vote_after_the_deadline_is_refused_though_the_close_is_late(resources, clock):
    poll = await create_open_poll(resources)
    clock[0] += DAY
    with pytest.raises(MatineeError) as exc_info:
        await VoteService(resources).cast_vote(ANN, poll, 0, 1)
    assert exc_info.value.code is ErrorCode.POLL_CLOSED


async def test_channels_that_hang_hold_up_no_other_deadline(resources, clock):
    blocked_channel_ids = range(100, 100 + MAX_CONCURRENT_JOBS + 2)
    for channel_id in blocked_channel_ids:
        await create_open_poll(resources, channel_id=channel_id)
    await create_open_poll(resources, channel_id=999)
    job_finished = asyncio.Event()

    async def execute_job(job):
        if job.queue_key in blocked_channel_ids:
            clock[0] += 2
            await resources.job_queue.mark_attempted(job)
            await asyncio.Event().wait()
        await resources.job_queue.finish_job(job)
        job_finished.set()

    scheduler = Scheduler(resources.job_queue, lambda: clock[0], execute_job)
    scheduler.start()
    await asyncio.wait_for(job_finished.wait(), 30)
    await scheduler.stop(timeout_seconds=0)
    remaining_jobs = await resources.job_queue.list_upcoming_jobs([-CLUB], 100)
    assert [job.queue_key for job in remaining_jobs] == [*blocked_channel_ids]


@pytest.mark.parametrize("gap", [0, DAY])
async def test_nothing_is_sent_twice_after_a_death_between_sending_and_recording(
    env, club, ann, settings, stored, downtime, gap
):
    await plan_night(club, ann, "saturday 8pm", film=FARGO)
    await cast_vote(ann, await open_poll(club, ann), FARGO)
    await close_poll(ann)
    sql = "SELECT task, receipt FROM jobs WHERE receipt NOT NULL"
    discord_object_ids, message_count = stored(sql), len(club.posts)
    with closing(sqlite3.connect(settings.database_path)) as connection, connection:
        connection.execute("UPDATE jobs SET due = 0, receipt = NULL WHERE receipt NOT NULL")

    await downtime(gap)

    assert len(discord_object_ids) == 4
    assert (stored(sql), len(club.posts)) == (discord_object_ids, message_count)
    assert len(await env.bot.get_guild(club.id).fetch_scheduled_events()) == 1


async def test_a_result_that_did_not_get_through_is_sent_later(env, club, ann):
    await cast_vote(ann, await open_poll(club, ann), FARGO)
    env.inject_error("POST", "/channels/*/messages", status=503)
    await close_poll(ann)
    assert len(club.posts) == 1
    await env.advance_time(60)
    assert get_post(club, f"{FARGO} wins")
