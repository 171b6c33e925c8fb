"""Date polls created with /night plan."""

from core.errors import ErrorCode
from tests.support.steps import DAY, FARGO, find_posts, find_requests, get_post, make_timestamp

TWO_TIMES = "friday 8pm or saturday 7pm"
ATTENDEES_SQL = "SELECT person_id FROM rsvps WHERE answer = 'yes' ORDER BY person_id"
NIGHTS_SQL = "SELECT starts_at FROM nights WHERE state != 'draft'"


async def open_date_poll(club, organiser, when=TWO_TIMES, **options):
    await organiser.click(
        await organiser.slash("night plan", when=when, **options), "Post the times"
    )
    return find_posts(club, ": when?")[-1]


async def test_the_best_time_becomes_the_night_and_its_ticks_rsvps(
    env, club, ann, bob, cat, dan, stored, downtime
):
    card = await open_date_poll(club, ann, theme="Laughs", genre="Comedy")
    for person in (bob, cat, cat):
        private_card = await person.click(card, "I can", nth=1)
    assert private_card.private
    assert private_card.buttons == ["I can", "✓ I can"]
    await dan.click(await dan.click(card, "I can"), "✓ I can")
    assert "3 people" in get_post(club, ": when?")
    assert "its date is settled" in await dan.slash("night list")
    assert stored(NIGHTS_SQL) == []

    await downtime(DAY)

    assert stored(NIGHTS_SQL) == [(make_timestamp(3, 19),)]
    assert stored(ATTENDEES_SQL) == [(ann.id,), (bob.id,), (cat.id,)]
    assert "Laughs" in get_post(club, "What shall we watch?")
    assert get_post(club, "The date is found").buttons == []
    assert stored("SELECT * FROM date_ticks") == []
    message_bodies = [r.json for r in find_requests(env, "POST", r"/channels/\d+/messages")]
    [mentioned_ids] = [
        body["allowed_mentions"]["users"] for body in message_bodies if "Coming (3)" in str(body)
    ]
    assert {*map(int, mentioned_ids)} == {bob.id, cat.id}
    assert (await cat.click(private_card, "I can")).error_code is ErrorCode.POLL_CLOSED


async def test_a_tie_goes_to_the_earliest_time_that_is_still_to_come(club, ann, stored, downtime):
    await open_date_poll(club, ann, "friday, saturday or sunday 8pm", film=FARGO)
    await downtime(2 * DAY)
    assert stored(NIGHTS_SQL) == [(make_timestamp(3, 20),)]
    assert FARGO in get_post(club, "Coming (1)")


async def test_with_every_time_past_there_is_no_night(club, ann, stored, downtime):
    await open_date_poll(club, ann)
    await downtime(4 * DAY)
    assert stored("SELECT id FROM nights") == []
    assert get_post(club, "ended without a night")


async def test_only_its_organiser_settles_or_cancels_it(club, ann, bob, stored):
    card = await open_date_poll(club, ann)
    assert (await bob.click(card, "Manage")).error_code is ErrorCode.PERMISSION_DENIED
    assert (await ann.slash("night cancel")).error_code is ErrorCode.INVALID_NIGHT_STATE
    await bob.click(card, "I can", nth=1)
    await ann.click(await ann.click(card, "Manage"), "Choose")
    assert (stored(NIGHTS_SQL), stored(ATTENDEES_SQL)) == ([(make_timestamp(2, 20),)], [(ann.id,)])

    controls = await ann.click(await open_date_poll(club, ann), "Manage")
    await ann.click(await ann.click(controls, "Cancel the poll"), "Yes, cancel it")
    assert get_post(club, "ended without a night")
    assert stored("SELECT count(*) FROM nights") == [(1,)]


async def test_the_ticks_of_someone_who_is_removed_go(club, ann, bob, manager):
    await bob.click(await open_date_poll(club, ann), "I can")
    await manager.remove_member(bob)
    assert str(bob.id) not in get_post(club, ": when?")


async def test_a_removed_film_leaves_a_date_poll_and_stops_a_draft(club, ann, manager, downtime):
    film = "Rude Words (2023)"
    await ann.add_and_rate("Rude Words", 2023, 4)
    await open_date_poll(club, ann, film=film)
    draft = await ann.slash("night plan", when="sunday 8pm", film=film)

    prompt = await manager.slash("manage remove-film", film=film)
    assert "being voted on will need another film" in prompt
    await manager.click(prompt, "Yes, remove it")

    assert (await ann.click(draft, "Plan it")).error_code is ErrorCode.FILM_REMOVED
    assert film not in get_post(club, ": when?")
    await downtime(DAY)
    assert film not in get_post(club, "Coming (1)")
    assert "Vote" in get_post(club, "What shall we watch?").buttons
