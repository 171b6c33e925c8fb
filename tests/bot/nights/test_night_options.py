"""A night's defaults can be changed for the club, for one plan, and after planning."""

from core.errors import ErrorCode
from tests.support.steps import (
    DAY,
    FARGO,
    HEAT,
    HOUR,
    advance_to,
    cast_vote,
    close_poll,
    fetch_events,
    find_posts,
    get_post,
    list_card_films,
    make_timestamp,
    plan_night,
)


async def test_the_clubs_defaults_are_used_overridden_and_reset(club, ann, manager):
    voice = club.guild.create_voice_channel("Cinema")
    await manager.slash("settings", voice=voice, only_coming=True, poll_opens="1 day")
    await manager.slash("settings", poll_closes="0", reminder="none", length="3h")
    settings = await manager.slash("settings", reveal_after="2 days", early_reveal=False)

    default_draft = await ann.slash("night plan", when="saturday 8pm")
    for line in (
        f"<#{voice.id}>",
        "**Reminder:** none",
        "**Lasts:** 3 hours",
        "**Reveal:** 2 days",
    ):
        assert line in settings
        assert line in default_draft
    assert "of those who are coming, from 1 day until the start" in default_draft

    options = {"only_coming": False, "poll_opens": "now", "poll_closes": "default"}
    overridden_draft = await ann.slash(
        "night plan", when="every wed 8pm", voice=club.channel, length="runtime", **options
    )
    for line in ("every week", "a poll, from now until 2 hours before", "the film's runtime"):
        assert line in overridden_draft
    assert f"<#{voice.id}>" not in overridden_draft

    error_reply = await manager.slash("settings", length="2h", reminder="soon")
    assert error_reply.error_code is ErrorCode.INVALID_DURATION
    assert "reminder: “soon”" in error_reply
    error_reply = await manager.slash("settings", poll_closes="2 days")
    assert error_reply.error_code is ErrorCode.TIME_CONFLICT
    assert "**Reminder:** 1 hour before" in await manager.click(settings, "Reset new nights")


async def test_a_polls_winner_gets_a_night_with_the_clubs_defaults(club, ann, manager):
    await manager.slash("settings", length="4h")
    await ann.click(await ann.slash("poll create", films=f"{FARGO}; {HEAT}"), "Open the poll")
    await cast_vote(ann, club.posts[-1], HEAT)
    await close_poll(ann)
    form = await ann.click(club.posts[-1], "Plan a night for it")
    assert "**Lasts:** 4 hours" in await ann.submit(form, when="saturday 9pm")


async def test_a_planned_series_is_edited_and_keeps_its_votes(env, club, ann, bob):
    await plan_night(club, ann, "5am", repeat=1)
    film = list_card_films(club.posts[-1])[0]
    await cast_vote(bob, club.posts[-1], film)
    voice = club.guild.create_voice_channel("Cinema")
    assert (await bob.slash("night edit", voice=voice)).error_code is ErrorCode.PERMISSION_DENIED

    await ann.slash("poll extend", by="1h")
    await ann.slash("night edit", voice=voice, reminder="none", length="1h", take_turns=True)
    assert f"Closes <t:{make_timestamp(1, 4)}:R>" in get_post(club, "What shall we watch?")
    await ann.slash("night edit", poll_closes="4 hours before")
    await bob.click(get_post(club, "Coming (1)"), "Maybe")

    [event] = await fetch_events(env, club)
    assert (event.channel_id, event.end_time.timestamp()) == (voice.id, make_timestamp(1, 6))
    await advance_to(env, make_timestamp(1, 1))
    assert get_post(club, f"{film} wins")
    await advance_to(env, make_timestamp(1, 6))
    assert get_post(club, "How was")
    assert not find_posts(club, "starts at") + find_posts(club, "turn")
    next_night_card = await ann.slash("night edit")
    assert "Saved" not in next_night_card
    assert f"<#{voice.id}>" in next_night_card
    assert "the next member's pick" in next_night_card
    assert "Cancel all from here on" in (await ann.slash("night cancel", night=2)).buttons


async def test_a_turn_that_ends_at_the_start_still_gives_a_film(env, club, ann):
    await ann.slash("nominate", film=HEAT)
    await plan_night(club, ann, "1am", take_turns=True, poll_closes="0")
    await env.advance_time(HOUR)
    assert HEAT in get_post(club, "Showing now")


async def test_erasure_takes_the_question_and_the_name_that_someone_typed(
    env, club, ann, settings, downtime
):
    await plan_night(club, ann, "1am", name="Zebra night", repeat=1)
    await downtime(DAY)
    await ann.click(await ann.slash("poll create", question="Zebra or not?"), "Open the poll")
    await ann.slash("poll create", question="Zebra, a draft")
    await plan_night(club, ann, "8pm", name="Zebra again")

    prompt = await ann.click(await ann.slash("privacy"), "Erase everything")
    await ann.click(prompt, "Yes, erase everything")

    assert not find_posts(club, "Zebra or not") + find_posts(club, "Zebra again")
    assert [event.name for event in await fetch_events(env, club)][-1] == "Movie night"
    for file in settings.database_path.parent.glob("matinee.db*"):
        assert b"Zebra" not in file.read_bytes()
