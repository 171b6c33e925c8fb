"""The text of a night's cards matches the night's state and scheduled behaviour."""

from tests.support.steps import (
    ALIEN,
    FARGO,
    HEAT,
    cast_vote,
    close_poll,
    find_posts,
    get_post,
    list_card_films,
    make_timestamp,
    open_poll,
    plan_night,
    record_past_night,
)


async def test_a_film_that_a_night_has_chosen_cannot_be_nominated(club, ann, bob):
    await plan_night(club, ann)
    await ann.slash("night pick", film=HEAT)
    assert "Already chosen for the night on Friday 2 January" in await bob.slash(
        "nominate", film=HEAT
    )
    assert HEAT not in await bob.slash("backlog")


async def test_a_film_stays_out_of_the_backlog_while_another_night_has_it(club, ann):
    await plan_night(club, ann, film=HEAT)
    await plan_night(club, ann, "25 jan 8pm", film=HEAT)
    await ann.slash("night pick", film=FARGO, night=1)
    assert HEAT not in await ann.slash("backlog")
    await ann.slash("night pick", film=FARGO, night=2)
    assert HEAT in await ann.slash("backlog")


async def test_cancelling_a_series_cancels_the_nights_that_were_moved_past_it(club, ann):
    await plan_night(club, ann, repeat=1, film=FARGO)
    await plan_night(club, ann, "25 jan 8pm", film=HEAT)
    prompt = await ann.slash("night move", when="20 jan 8pm", night=1)
    await ann.click(prompt, "Move it and keep 2 later nights")
    announcement = get_post(club, "has moved")
    assert (
        f"It is now **<t:{make_timestamp(20, 20)}:F>**.\nIt was <t:{make_timestamp(2, 20)}:F>."
        in announcement
    )

    # The link to the moved series must survive skipping the series' first night.
    await ann.click(await ann.slash("night skip", night=3), "Skip it")
    prompt = await ann.slash("night cancel", night=4)
    assert f"moved to <t:{make_timestamp(20, 20)}:F>" in prompt
    await ann.click(prompt, "Cancel all from here on")

    night_list = await ann.slash("night list")
    assert (FARGO in night_list, HEAT in night_list) == (False, True)
    assert len(find_posts(club, "is cancelled\n")) == 2


async def test_cancelling_a_series_keeps_a_moved_night_that_comes_first(club, ann):
    await plan_night(club, ann, repeat=1, film=FARGO)
    prompt = await ann.slash("night move", when="10 jan 8pm")
    await ann.click(prompt, "Move it and keep 1 later night")
    await ann.click(await ann.slash("night skip", night=2), "Skip it")
    await ann.click(await ann.slash("night cancel", night=3), "Cancel all from here on")
    assert FARGO in await ann.slash("night list")


async def test_an_open_poll_takes_a_new_way_of_voting_until_its_first_vote(club, ann):
    await plan_night(club, ann)
    poll = club.posts[-1]
    assert "**Saved.**" in await ann.slash("night edit", voting="ranked")
    assert "favourite first" in await cast_vote(ann, poll, list_card_films(poll)[0])

    edit_reply = await ann.slash("night edit", voting="single", genre="Horror")
    assert "**Saved.**" not in edit_reply
    assert "poll keeps its way of voting and theme" in edit_reply
    assert "a poll (ranked" in edit_reply
    assert "favourite first" in await ann.click(poll, "Vote")


async def test_no_reminder_is_promised_once_its_time_has_passed(ann):
    assert "**Reminder:** none" in await ann.slash("night plan", when="in 10 minutes")
    assert "**Reminder:** 1 hour before" in await ann.slash("night plan", when="in 2 hours")


async def test_a_removed_film_leaves_the_history_until_it_is_restored(ann, manager):
    film = "Holiday Tape (2020)"
    await ann.add_and_rate("Holiday Tape", 2020, 4)
    await record_past_night(manager, film, "yesterday", {ann: 5})
    history = await ann.slash("night history")
    assert film in history

    removal_reply = await manager.remove_film(film)
    assert "no nights yet" in await ann.slash("night history")
    assert "no nights yet" in await ann.slash("stats")
    assert "was removed" in await ann.choose(history, film)

    await manager.click(removal_reply, "Bring it back")
    assert film in await ann.slash("night history")


async def test_the_close_command_asks_first(club, ann):
    poll = await open_poll(club, ann)
    await cast_vote(ann, poll, ALIEN)
    assert "cannot be opened again" in await ann.slash("poll close")
    assert "Vote" in poll.buttons
    assert f"**{ALIEN}** won" in await close_poll(ann)
