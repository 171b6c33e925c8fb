import pytest
from discord import EventStatus

from core.errors import ErrorCode
from core.sources.tmdb import Details
from tests.support.steps import (
    ALIEN,
    BRAZIL,
    DAY,
    FARGO,
    HEAT,
    HOUR,
    MINUTE,
    advance_to,
    cast_vote,
    click_film,
    close_poll,
    fetch_events,
    find_posts,
    get_mentioned_user_ids,
    get_post,
    list_card_films,
    make_timestamp,
    plan_night,
)


async def test_a_night_from_its_plan_to_its_verdict(env, club, ann, bob, cat):
    await bob.slash("nominate", film=BRAZIL)
    draft = await ann.slash("night plan", when="8pm")
    assert "**Thursday 1 January 2026, 20:00** (UTC)" in draft
    assert not find_posts(club, "Movie night")
    await ann.click(draft, "Plan it")
    night, poll = club.posts[-2:]
    await bob.click(night, "I'm coming")
    await cat.click(night, "Maybe")
    assert f"**Coming (2):** <@{ann.id}>, <@{bob.id}>" in club.posts[-2]
    await cast_vote(cat, poll, BRAZIL)

    await advance_to(env, make_timestamp(1, 18))
    assert get_post(club, f"{BRAZIL} wins")
    [event] = await fetch_events(env, club)
    assert (event.name, event.location) == (f"Movie night: {BRAZIL}", "#films")
    assert event.end_time.timestamp() == make_timestamp(1, 20) + 142 * MINUTE

    await advance_to(env, make_timestamp(1, 19))
    assert BRAZIL in get_post(club, "Movie night starts")
    assert get_mentioned_user_ids(env) == {ann.id, bob.id}

    await advance_to(env, make_timestamp(1, 23))
    form = await ann.click(get_post(club, "How was"), "Rate it")
    assert "sealed" in await ann.submit(form, stars=["0.5"], note="Ducts")
    assert f"Still to rate: <@{bob.id}>" in get_post(club, "How was")
    assert not find_posts(club, "Ducts")
    await bob.rate(BRAZIL, 4.5)

    verdict = get_post(club, "The club")
    assert "**The club disliked it: 2.5★** from 2 ratings" in verdict
    assert "**Biggest surprise:** Ann" in verdict
    assert "Ducts" in verdict
    history = await cat.slash("night history")
    assert f"**{BRAZIL}** · 2.5★" in history
    assert "Biggest surprise" in await cat.choose(history, BRAZIL)
    assert "Nothing is waiting" in await cat.slash("backlog")


async def test_a_rating_is_sealed_from_the_start_until_the_reveal(env, club, ann, bob, cat):
    await plan_night(club, ann, "in 10 minutes", film=FARGO, length="1h", reveal_after="2h")
    assert not (await cat.rate(FARGO, 3)).private
    await env.advance_time(10 * MINUTE)
    shared_card = await ann.click(await ann.slash("film", film=FARGO), "Share")
    predicted = (await ann.slash("film", film=FARGO)).text.partition("about ")[2][:3]

    assert (await bob.rate(FARGO, 0.5)).private

    assert "½" in await bob.slash("ratings")
    assert (await ann.click(await ann.slash("film", film=FARGO), "Share")).text == shared_card.text
    assert "from 1" in await ann.slash("top")
    await env.advance_time(3 * HOUR - 1)
    assert not find_posts(club, "The club disliked")
    await env.advance_time(1)
    assert f"Bob **½**\n-# Predicted {predicted}" in get_post(club, "The club disliked")
    assert "from 2" in await ann.slash("top")


async def test_the_organiser_can_reveal_and_nobody_else(env, club, ann, bob):
    await plan_night(club, ann, "in 10 minutes", film=FARGO, length="1h", early_reveal=False)
    assert (await ann.slash("night reveal", night=1)).error_code is ErrorCode.INVALID_NIGHT_STATE
    await env.advance_time(2 * HOUR)
    await ann.rate(FARGO, 5)
    card = get_post(club, "How was")
    assert (await bob.click(card, "Reveal now")).error_code is ErrorCode.PERMISSION_DENIED
    prompt = await ann.click(card, "Reveal now")
    assert "posts its verdict with 1 rating" in prompt
    assert not find_posts(club, "The club loved it")
    await ann.click(prompt, "Yes, reveal")
    assert get_post(club, "The club loved it")
    assert get_post(club, "How was").buttons == []


async def test_someone_who_leaves_goes_from_the_verdict(env, club, ann, manager):
    await plan_night(club, ann, "in 10 minutes", film=FARGO, length="1h")
    await env.advance_time(30 * MINUTE)
    await ann.rate(FARGO, 5)
    await env.advance_time(HOUR)
    assert not find_posts(club, "How was")
    assert "5.0★" in await manager.slash("night history")
    await manager.remove_member(ann)
    assert "0 ratings" in await manager.slash("night history")


async def test_a_weekly_night_in_london_stays_at_eight(env, club, ann, manager, downtime):
    await manager.slash("settings", time_zone="london")
    await plan_night(club, ann, "27 March 8pm", repeat=1)
    await downtime(make_timestamp(27, 21, month=3) - env.now().timestamp())

    assert f"<t:{make_timestamp(3, 19, month=4)}:F>" in await ann.slash("night list")
    await downtime(make_timestamp(31, 19, month=3) - env.now().timestamp() - MINUTE)
    assert not find_posts(club, "What shall we watch?")
    await env.advance_time(MINUTE)
    assert f"<t:{make_timestamp(3, 19, month=4)}:F>" in get_post(club, "What shall we watch?")


async def test_after_a_downtime_a_series_goes_on_and_a_late_reminder_is_dropped(
    club, ann, downtime
):
    await plan_night(club, ann, repeat=1)
    await cast_vote(ann, club.posts[-1], list_card_films(club.posts[-1])[0])

    await downtime(17 * DAY)

    assert [len(find_posts(club, text)) for text in (" wins", "How was", "start")] == [1, 1, 0]
    assert f"<t:{make_timestamp(23, 20)}:F>" in await ann.slash("night list")


async def test_a_cancelled_nights_film_goes_back_to_the_backlog(env, club, ann, bob, stored):
    await bob.slash("nominate", film=BRAZIL)
    await plan_night(club, ann, "6am")
    await cast_vote(bob, club.posts[-1], BRAZIL)
    await env.advance_time(4 * HOUR)
    assert BRAZIL not in await bob.slash("backlog")

    await ann.click(await ann.slash("night cancel"), "Cancel it")

    assert f"**{BRAZIL}** goes back to the backlog" in get_post(club, "is cancelled")
    assert f"**{BRAZIL}**\n-# From <@{bob.id}>" in await bob.slash("backlog")
    assert [event.status for event in await fetch_events(env, club)] == [EventStatus.cancelled]
    await env.advance_time(6 * HOUR)
    assert "no nights yet" in await bob.slash("night history")
    assert stored("SELECT * FROM seals") == stored("SELECT * FROM jobs WHERE due NOT NULL") == []


async def test_a_polls_winner_can_be_given_a_night_and_returns_if_it_is_cancelled(club, ann):
    await ann.click(await ann.slash("poll create", films=f"{ALIEN}; {HEAT}"), "Open the poll")
    await cast_vote(ann, club.posts[-1], HEAT)
    await close_poll(ann)
    form = await ann.click(club.posts[-1], "Plan a night for it")
    await ann.click(await ann.submit(form, when="saturday 9pm"), "Plan it")
    assert HEAT in get_post(club, "Coming (1)")
    controls = await ann.click(club.posts[-1], "Manage")
    await ann.click(await ann.click(controls, "Cancel night"), "Cancel it")
    assert f"**{HEAT}**\n-# From a cancelled night" in await ann.slash("backlog")


async def test_moving_a_night_moves_its_poll_reminder_and_event(env, club, ann, bob):
    night = await plan_night(club, ann, "3am")
    assert (await bob.slash("night move", when="6am")).error_code is ErrorCode.PERMISSION_DENIED
    form = await ann.click(await ann.click(night, "Manage"), "Move")
    prompt = await ann.submit(form, when="6am")
    assert "Thursday 1 January 2026, 06:00" in prompt

    await ann.click(prompt, "Move it")

    assert f"<t:{make_timestamp(1, 6)}:F>" in get_post(club, "has moved")
    assert get_mentioned_user_ids(env) == {ann.id}
    assert f"Closes <t:{make_timestamp(1, 4)}:R>" in get_post(club, "What shall we watch?")
    assert (await fetch_events(env, club))[0].start_time.timestamp() == make_timestamp(1, 6)
    assert (await ann.slash("poll extend", by="3h")).error_code is ErrorCode.TIME_CONFLICT
    await advance_to(env, make_timestamp(1, 5) - 1)
    assert not find_posts(club, "night starts")
    await env.advance_time(1)
    assert get_post(club, "night starts")


async def test_a_night_that_has_started_can_be_put_off_until_it_is_rated(env, club, ann):
    voice = club.guild.create_voice_channel("Cinema")
    await plan_night(club, ann, "1am", film=FARGO, repeat=1, voice=voice)
    await advance_to(env, make_timestamp(1, 2))
    for command, options in (("night skip", {}), ("night move", {"when": "5am"})):
        assert "several nights" in await ann.slash(command, **options)

    await ann.click(await ann.slash("night move", when="5am", night=1), "Move it")

    await advance_to(env, make_timestamp(1, 5) + MINUTE)
    assert [e.status for e in await fetch_events(env, club)] == [
        EventStatus.completed,
        EventStatus.active,
    ]
    assert not find_posts(club, "How was")
    assert (await ann.slash("night list")).text.count(f"<t:{make_timestamp(8, 1)}:F>") == 1
    assert (await ann.rate(FARGO, 4)).private
    error_reply = await ann.slash("night move", when="9pm", night=1)
    assert error_reply.error_code is ErrorCode.ALREADY_RATED


async def test_a_series_is_moved_into_the_clubs_new_time_zone(club, ann, manager):
    await plan_night(club, ann, repeat=1)
    await manager.slash("settings", time_zone="Berlin")
    await ann.click(await ann.slash("night move", when="friday 8pm"), "Move later ones too")
    assert f"<t:{make_timestamp(9, 19)}:F>" in await ann.click(
        await ann.slash("night skip"), "Skip it"
    )


@pytest.mark.parametrize(
    ("choice", "following"),
    [("Move this one", make_timestamp(9, 20)), ("Move later ones too", make_timestamp(10, 21))],
)
async def test_a_series_is_moved_skipped_and_ended(club, ann, choice, following):
    await plan_night(club, ann, repeat=1)
    await ann.click(await ann.slash("night move", when="saturday 9pm"), choice)
    assert f"<t:{following}:F>" in await ann.click(await ann.slash("night skip"), "Skip it")
    assert get_post(club, "This poll was cancelled")
    await ann.click(await ann.slash("night cancel"), "Cancel all from here on")
    assert "No night is planned" in await ann.slash("night list")


async def test_a_voice_night_starts_and_ends_its_event_with_the_films_runtime(
    env, club, ann, monkeypatch, stored, dataset
):
    catalogue = dataset.catalogue
    film_without_runtime = catalogue.get_film_at(
        (catalogue.counts * (catalogue.facts.columns.minutes == 0)).argmax()
    )

    async def fetch_details(film, region):
        return Details(None, 98, "", ())

    monkeypatch.setattr(env.bot.resources.lookups, "fetch_details", fetch_details)
    voice = club.guild.create_voice_channel("Cinema")
    assert f"<#{voice.id}>" in await plan_night(
        club, ann, "1am", voice=voice, film=film_without_runtime.label
    )
    await env.advance_time(HOUR + 97 * MINUTE)
    [event] = await fetch_events(env, club)
    assert (event.channel_id, event.status) == (voice.id, EventStatus.active)
    await env.advance_time(MINUTE)
    assert (await fetch_events(env, club))[0].status is EventStatus.completed
    await ann.click(await ann.click(get_post(club, "How was"), "Reveal now"), "Yes, reveal")
    assert stored("SELECT ends_at - starts_at FROM nights") == [(2.5 * HOUR,)]


async def test_a_night_needs_no_event(env, club, ann):
    env.inject_error("POST", "/guilds/*/scheduled-events", status=403, code=50013, times=None)
    await plan_night(club, ann, "1am", film=FARGO)
    await env.advance_time(4 * HOUR)
    assert await fetch_events(env, club) == []
    assert get_post(club, "How was")


async def test_a_poll_can_be_for_those_who_are_coming(club, ann, bob):
    night = await plan_night(club, ann, only_coming=True)
    assert (await bob.click(club.posts[-1], "Vote")).error_code is ErrorCode.NOT_ATTENDING
    ballot = await bob.click(await bob.click(night, "I'm coming"), "Vote for the film")
    await click_film(bob, ballot, ballot.buttons[0])
    assert "1 person voted" in get_post(club, "What shall we watch?")
    assert "only while you are coming" in await bob.click(night, "Can't")
    assert "No votes yet" in get_post(club, "What shall we watch?")
    assert "Nobody voted" in await close_poll(ann)


async def test_a_nomination_reaches_a_nights_ballot_until_the_first_vote(club, ann, bob):
    await plan_night(club, ann)
    await bob.slash("nominate", film=BRAZIL)
    poll = get_post(club, "What shall we watch?")
    assert BRAZIL in poll
    assert len(list_card_films(poll)) == 5
    await cast_vote(ann, poll, BRAZIL)
    await bob.slash("nominate", film=HEAT)
    assert list_card_films(get_post(club, "What shall we watch?")) == list_card_films(poll)


async def test_the_ballots_picks_follow_who_is_coming_until_the_first_vote(club, ann, bob, cat):
    for person in (ann, bob, cat):
        await person.rate(HEAT, 4)
    night = await plan_night(club, ann)
    first = list_card_films(club.posts[-1])[0]
    await bob.rate(first, 4)
    await bob.click(night, "I'm coming")
    poll = get_post(club, "What shall we watch?")
    assert first not in poll
    assert len(list_card_films(poll)) == 5

    await cast_vote(ann, poll, list_card_films(poll)[0])
    await cat.rate(list_card_films(poll)[1], 1)
    await bob.rate(list_card_films(poll)[1], 1)
    await cat.click(night, "I'm coming")
    assert list_card_films(get_post(club, "What shall we watch?")) == list_card_films(poll)


async def test_members_take_turns(env, club, ann, bob, cat):
    await cat.slash("nominate", film=HEAT)
    night = await plan_night(club, ann, "1am", take_turns=True)
    assert get_mentioned_user_ids(env) == {ann.id}
    await bob.click(night, "I'm coming")
    await cat.click(night, "I'm coming")
    assert (await bob.slash("night pick", film=ALIEN)).error_code is ErrorCode.PERMISSION_DENIED
    pick_menu = await ann.click(club.posts[-1], "Pick a film")
    film = next(part["options"][0]["label"] for part in pick_menu.parts if part["type"] == 3)
    await ann.choose(pick_menu, film)
    assert film in get_post(club, "Coming (3)")

    await plan_night(club, ann, "4am", take_turns=True)
    assert get_mentioned_user_ids(env) == {bob.id}
    await bob.click(club.posts[-1], "Pass")
    assert get_mentioned_user_ids(env) == {cat.id}
    assert (await ann.click(club.posts[-2], "Pass")).error_code is ErrorCode.INVALID_NIGHT_STATE
    await env.advance_time(2 * HOUR)
    assert get_post(club, f"The film for <@{cat.id}>'s turn is **{HEAT}**")
    assert not find_posts(club, "What shall we watch?")


async def test_a_night_without_votes_waits_for_a_film_from_its_organiser(env, club, ann):
    await plan_night(club, ann, "in 20 minutes")
    await env.advance_time(15 * MINUTE)
    assert get_mentioned_user_ids(env) == {ann.id}
    assert "/night pick" in await ann.click(get_post(club, "No winner"), "Pick the film")
    await ann.slash("night pick", film=ALIEN)
    assert ALIEN in get_post(club, "Coming (1)")


async def test_an_ambiguous_film_keeps_the_nights_options(ann):
    prompt = await ann.slash("night plan", when="friday 8pm", film="sabrina", repeat=2, name="*Us*")
    draft = await ann.click(prompt, "Sabrina (1954)")
    for expected in ("Sabrina (1954)", "every 2 weeks", r"\*Us\*"):
        assert expected in draft


async def test_erasing_everyone_leaves_a_night_that_runs(env, club, ann, stored):
    await plan_night(club, ann, "1am", take_turns=True)
    prompt = await ann.click(await ann.slash("privacy"), "Erase everything")
    await ann.click(prompt, "Yes, erase everything")
    await env.advance_time(4 * HOUR)
    assert stored("SELECT organiser_id, picker_id, state FROM nights") == [(None, None, "rating")]
    assert str(ann.id) not in get_post(club, "The film is over")
