"""Editing, rescheduling and cancelling nights and series."""

import json
import sqlite3
from contextlib import closing

import pytest

from core.errors import ErrorCode
from tests.support.steps import (
    ALIEN,
    BRAZIL,
    DAY,
    FARGO,
    HEAT,
    HOUR,
    advance_to,
    cast_vote,
    click_film,
    find_posts,
    get_mentioned_user_ids,
    get_post,
    make_timestamp,
    plan_night,
)


def format_timestamp(day, hour=20, month=1):
    return f"<t:{make_timestamp(day, hour, month)}:F>"


async def skip_night(organiser, **options):
    return await organiser.click(await organiser.slash("night skip", **options), "Skip it")


async def move_night(organiser, when, choice="Move it"):
    return await organiser.click(await organiser.slash("night move", when=when), choice)


async def cancel_poll(organiser):
    prompt = await organiser.slash("poll cancel")
    await organiser.click(prompt, prompt.buttons[0])


@pytest.mark.parametrize(
    ("choice", "first", "second"),
    [
        ("On the 2nd Friday of every month", format_timestamp(9), format_timestamp(13, month=2)),
        ("Every 2 weeks", format_timestamp(2), format_timestamp(16)),
    ],
)
async def test_every_2nd_friday_is_asked_about(ann, choice, first, second):
    prompt = await ann.slash("night plan", when="every 2nd friday 8pm")
    await ann.click(await ann.click(prompt, choice), "Plan it")
    assert f"{first}. The next night is {second}" in await skip_night(ann)


async def test_a_monthly_series_goes_on_and_follows_a_move(club, ann, downtime):
    await plan_night(club, ann, "friday 8pm", film=FARGO)
    assert "1st Friday of every month" in await ann.slash("night edit", repeat=-1)
    await move_night(ann, "18 jan 8pm", "Move later ones too")
    await downtime(20 * DAY)
    night_list = await ann.slash("night list")
    assert format_timestamp(15, month=2) in night_list
    assert "3rd Sunday of every month" in night_list


async def test_a_series_keeps_to_the_zone_that_was_named(club, ann):
    await plan_night(club, ann, "every friday 8pm CET from 27 march")
    assert (
        f"{format_timestamp(27, 19, 3)}. The next night is {format_timestamp(3, 18, 4)}"
        in await skip_night(ann)
    )
    await move_night(ann, "28 march 9pm CET", "Move later ones too")
    prompt = await ann.slash("night cancel")
    assert f"The next night is {format_timestamp(4, 19, 4)}" in await ann.click(
        prompt, "Skip this one"
    )


async def test_a_series_that_was_stored_before_monthly_ones_goes_on(club, ann, settings):
    await plan_night(club, ann)
    with closing(sqlite3.connect(settings.database_path)) as connection, connection:
        plan = json.dumps({"time_zone": "UTC", "repeat_weeks": 3})
        connection.execute("UPDATE nights SET plan = ?", [plan])
    assert f"The next night is {format_timestamp(23)}" in await skip_night(ann)


@pytest.mark.parametrize(
    ("choice", "nights"),
    [
        ("Move it and keep 1 later night", [9, 10, 16]),
        ("Move it and skip 1 later night", [10, 16]),
    ],
)
@pytest.mark.usefixtures("without_maintenance")
async def test_moving_past_the_next_night_asks_what_becomes_of_it(env, club, ann, choice, nights):
    await plan_night(club, ann, repeat=1, film=FARGO)
    prompt = await ann.slash("night move", when="10 jan 8pm")
    assert format_timestamp(9) in prompt
    await ann.click(prompt, choice)
    night_list = ""
    for day in (8, 11):
        await advance_to(env, make_timestamp(day, 0))
        night_list += (await ann.slash("night list")).text
    assert [day for day in range(1, 24) if format_timestamp(day) in night_list] == nights


async def test_a_move_does_not_pass_over_a_repeat_in_its_time(club, ann):
    await plan_night(club, ann, repeat=1)
    error_reply = await ann.slash("night move", when="every other saturday 8pm")
    assert error_reply.error_code is ErrorCode.INVALID_RECURRENCE


@pytest.mark.parametrize("hour", [2, 5], ids=["showing", "being rated"])
async def test_during_tonights_night_a_command_asks_which_is_meant(env, club, ann, hour):
    await plan_night(club, ann, "1am", repeat=1, film=FARGO)
    await advance_to(env, make_timestamp(1, hour))

    prompt = await ann.slash("night pick", film=HEAT)
    assert f"**{HEAT}**, for Movie night · {format_timestamp(8, 1)}" in await click_film(
        ann, prompt, "8 January"
    )
    prompt = await click_film(ann, await ann.slash("night cancel"), "1 January")
    assert "The later nights go on" in prompt
    prompt = await click_film(ann, await ann.slash("night skip"), "1 January")
    assert "without a reveal" in prompt
    assert format_timestamp(1, 1) in await ann.click(prompt, "Skip it")

    night_list = await ann.slash("night list")
    assert (night_list.text.count("Movie night"), format_timestamp(8, 1) in night_list) == (1, True)


async def test_skipping_and_ending_a_series_say_what_goes(club, ann):
    await plan_night(club, ann, repeat=1)
    prompt = await ann.slash("night skip")
    assert "poll and votes" in prompt
    assert f"The series goes on {format_timestamp(9)}" in prompt
    await ann.click(prompt, "No, go back")
    assert format_timestamp(2) in await ann.slash("night list")

    prompt = await ann.slash("night cancel")
    assert "Every later night goes too" in prompt
    assert "The series is cancelled" in await ann.click(prompt, "Cancel all from here on")
    assert get_post(club, "The series has ended")


async def test_a_yes_from_before_the_start_lifts_no_seal(env, club, ann, bob):
    await plan_night(club, ann, "in 5 minutes", film=FARGO)
    prompt = await ann.slash("night cancel")
    await env.advance_time(300)
    await bob.rate(FARGO, 1, note="Too cold")
    assert "without a reveal" in await ann.click(prompt, "Cancel it")
    assert "Too cold" not in await ann.slash("film", film=FARGO)


@pytest.mark.parametrize("hour", [2, 3], ids=["before its start", "after its start"])
async def test_a_night_that_is_put_off_without_a_film_gets_a_new_poll(env, club, ann, bob, hour):
    await bob.slash("nominate", film=BRAZIL)
    await plan_night(club, ann, "3am")
    await advance_to(env, make_timestamp(1, hour))
    assert get_post(club, "No winner")

    await move_night(ann, "9am")

    await cast_vote(bob, get_post(club, f"Closes <t:{make_timestamp(1, 7)}:R>"), BRAZIL)
    await advance_to(env, make_timestamp(1, 7))
    assert BRAZIL in get_post(club, "Coming (1)")


@pytest.mark.parametrize(("moved", "hour"), [(None, 4), ("5am", 3)])
async def test_a_night_whose_poll_is_cancelled_still_gets_a_film(env, club, ann, bob, moved, hour):
    await bob.slash("nominate", film=BRAZIL)
    await plan_night(club, ann, "6am")
    await cancel_poll(ann)
    assert get_post(club, "can pick the night's film").buttons == ["Pick the film"]
    assert get_mentioned_user_ids(env) == {ann.id}
    if moved:
        await move_night(ann, moved)
    await advance_to(env, make_timestamp(1, hour))
    assert BRAZIL in get_post(club, "Coming (1)")


@pytest.mark.parametrize(
    ("extension", "when", "closes"),
    [("90m", "9pm", 19.5), ("90m", "11pm", 21), ("90m", "7pm", 19), (None, "7pm", 17)],
)
async def test_an_extension_stands_as_far_as_a_move_allows(club, ann, extension, when, closes):
    await plan_night(club, ann, "8pm")
    if extension:
        await ann.slash("poll extend", by=extension)
    await move_night(ann, when)
    assert f"Closes <t:{make_timestamp(1, 0) + int(closes * HOUR)}:R>" in get_post(
        club, "What shall we watch?"
    )


async def test_those_who_are_coming_are_told_of_another_film(env, club, ann, bob, cat):
    night = await plan_night(club, ann, film=FARGO)
    await bob.click(night, "I'm coming")
    await cat.click(night, "Can't")
    await ann.slash("night pick", film=FARGO)
    assert not find_posts(club, "The film is now")

    await ann.slash("night pick", film=HEAT)

    assert format_timestamp(2) in get_post(club, f"The film is now {HEAT}")
    assert get_mentioned_user_ids(env) == {ann.id, bob.id}


async def test_only_an_organisers_yes_changes_a_started_nights_film(env, club, ann, bob):
    night = await plan_night(club, ann, "1am", take_turns=True)
    await bob.click(night, "I'm coming")
    await ann.click(club.posts[-1], "Pass")
    await bob.slash("night pick", film=FARGO)
    await advance_to(env, make_timestamp(1, 1))
    await bob.rate(FARGO, 1, note="Too cold")

    assert (await bob.slash("night pick", film=ALIEN)).error_code is ErrorCode.PERMISSION_DENIED
    prompt = await ann.slash("night pick", film=ALIEN)

    assert f"The sealed ratings of **{FARGO}** become public" in prompt
    assert "Too cold" not in await ann.slash("film", film=FARGO)
    await ann.click(prompt, "Change the film")
    assert ALIEN in get_post(club, "Showing now")


async def test_whoever_is_no_longer_an_organiser_starts_no_night_or_series(club, ann, manager):
    await plan_night(club, ann)
    draft = await ann.slash("night plan", when="saturday 8pm")
    await manager.slash("settings", organiser_role=club.guild.create_role("Hosts"))

    assert (await ann.click(draft, "Plan it")).error_code is ErrorCode.PERMISSION_DENIED
    for repeat in (1, -1):
        error_reply = await ann.slash("night edit", repeat=repeat)
        assert error_reply.error_code is ErrorCode.PERMISSION_DENIED
    assert "Saved" in await ann.slash("night edit", reminder="none")


@pytest.mark.parametrize(
    ("command", "options", "yes"),
    [
        ("night pick", {"film": ALIEN}, "Change the film"),
        ("night cancel", {}, "Cancel it"),
        ("night reveal", {}, "Yes, reveal"),
    ],
)
async def test_a_yes_lifts_no_seal_of_another_film(env, club, ann, bob, command, options, yes):
    await plan_night(club, ann, "in 5 minutes", film=FARGO)
    await env.advance_time(300)
    prompt = await ann.slash(command, **options)
    await ann.click(await ann.slash("night pick", film=HEAT), "Change the film")
    await bob.rate(HEAT, 1, note="Too long")

    second_prompt = await ann.click(prompt, yes)

    assert HEAT in second_prompt
    assert "Too long" not in await ann.slash("film", film=HEAT)
    await ann.click(second_prompt, yes)
    assert "Too long" in await ann.slash("film", film=HEAT)


async def test_a_yes_to_cancelling_one_night_ends_no_series(club, ann):
    await plan_night(club, ann)
    prompt = await ann.slash("night cancel")
    await ann.slash("night edit", repeat=1)
    assert "Cancel the whole series?" in await ann.click(prompt, "Cancel it")


async def test_a_pick_asks_before_it_discards_votes(club, ann, bob):
    await bob.slash("nominate", film=BRAZIL)
    await plan_night(club, ann)
    await cast_vote(bob, get_post(club, "What shall we watch?"), BRAZIL)
    prompt = await ann.slash("night pick", film=FARGO)
    assert "This cancels its poll" in prompt
    assert "Vote" in get_post(club, "What shall we watch?").buttons
    assert f"The film is **{FARGO}**" in await ann.click(prompt, "Pick it and cancel the poll")


async def test_a_night_moved_onto_the_next_cannot_keep_it(club, ann):
    await plan_night(club, ann, repeat=1, film=FARGO)
    prompt = await ann.slash("night move", when="9 jan 8pm")
    assert prompt.buttons == ["Move it and skip 1 later night", "Move later ones too"]


async def test_a_command_chooses_among_the_nights_that_it_can_change(club, ann, bob, manager):
    await plan_night(club, ann, "friday 8pm", repeat=1, film=FARGO)
    await plan_night(club, bob, "saturday 8pm", film=HEAT)
    assert HEAT in await bob.slash("night move", when="sunday 8pm")
    assert HEAT in await bob.slash("night edit", reminder="none")
    assert (await bob.slash("night skip")).error_code is ErrorCode.INVALID_NIGHT_STATE
    assert "Skip this night?" in await manager.slash("night skip")

    prompt = await manager.slash("night move", when="sunday 8pm")
    assert "Sunday 4 January" in await click_film(manager, prompt, HEAT)
    prompt = await manager.slash("night edit", repeat=-1, voting="ranked", poll_closes="0")
    assert "1st Saturday of every month" in await click_film(manager, prompt, HEAT)
