"""Visibility of members' data across two servers and a DM."""

import pytest

from core.errors import ErrorCode
from tests.support.steps import cast_vote, open_poll, plan_night

MATRIX, FARGO, ALIEN, HEAT = "The Matrix (1999)", "Fargo (1996)", "Alien (1979)", "Heat (1995)"
DAY = 24 * 3600


@pytest.fixture
def ann_elsewhere(other_club, ann):
    return other_club.join(ann)


@pytest.fixture
def stranger(other_club):
    return other_club.join("Stranger")


async def collect_visible_replies(viewer, subject):
    """Return the reply of every command that could leak data of the member `about`."""
    replies = [
        await viewer.slash("ratings", member=subject),
        await viewer.slash("predict", film=ALIEN, member=subject),
        await viewer.slash("predict", film=FARGO, member=subject, method="textbook"),
        await viewer.slash("bias", member=subject, method="mean-of-means"),
        await viewer.slash("compare", member=subject),
        await viewer.slash("film", film=FARGO),
        await viewer.slash("film", film=MATRIX),
        await viewer.slash("top"),
        await viewer.slash("recommend", mode="club"),
    ]
    return [reply.text for reply in replies]


async def test_what_is_given_elsewhere_changes_nothing_that_a_club_sees(
    ann, bob, ann_elsewhere, stranger
):
    await ann.rate(MATRIX, 4, note="Said here")
    await bob.rate(HEAT, 3)
    before = await collect_visible_replies(bob, ann)

    await ann_elsewhere.rate(FARGO, 0.5, note="Said elsewhere")
    await ann_elsewhere.rate(MATRIX, 1, note="Changed my mind")
    await ann.in_dm.rate(ALIEN, 5)
    await ann_elsewhere.enable_full_sharing()
    await stranger.rate_all({MATRIX: 0.5, ALIEN: 0.5, FARGO: 5})

    assert await collect_visible_replies(bob, ann) == before
    await ann.enable_full_sharing()
    after = await collect_visible_replies(bob, ann)
    assert all(old != new for old, new in zip(before, after, strict=True))
    assert not any("Said elsewhere" in text or "Changed my mind" in text for text in after)
    assert "Said here" in after[0]


async def test_private_answers_use_all_of_ones_own_ratings_and_shared_ones_do_not(club, ann):
    await ann.rate(MATRIX, 4)
    commands = [("predict", {"film": "Aliens (1986)"}), ("recommend", {}), ("ratings", {})]

    async def collect_reply_texts():
        private = [await ann.slash(name, **options) for name, options in commands]
        shared = [await ann.click(reply, "Share") for reply in private]
        assert not any(reply.private for reply in shared)
        return [reply.text for reply in private], [reply.text for reply in shared]

    private, shared = await collect_reply_texts()
    await ann.in_dm.rate(ALIEN, 0.5)
    private_after, shared_after = await collect_reply_texts()

    assert shared_after == shared
    assert all(old != new for old, new in zip(private, private_after, strict=True))


async def test_a_public_rating_gives_away_no_earlier_one(ann, bob):
    await ann.in_dm.rate_all({MATRIX: 0.5, ALIEN: 0.5})
    newcomer_prediction = (await bob.slash("predict", film=MATRIX)).text.partition("you: **")[2][:4]
    reply = await ann.rate(MATRIX, 5)
    assert "Was" not in reply
    assert "re-rated" not in reply
    assert float(reply.text.partition("Predicted ")[2][:3]) == pytest.approx(
        float(newcomer_prediction), abs=0.06
    )


async def test_a_dm_uses_the_community_and_the_person_alone(ann, bob):
    await ann.rate(FARGO, 4)
    dm_reply, club_reply = [
        await person.slash("predict", film=MATRIX) for person in (ann.in_dm, ann)
    ]
    await bob.rate(MATRIX, 0.5)
    assert (await ann.in_dm.slash("predict", film=MATRIX)).text == dm_reply.text
    assert (await ann.slash("predict", film=MATRIX)).text != club_reply.text


async def test_sharing_is_asked_once_when_it_first_matters(ann, bob):
    assert (await ann.rate(HEAT, 3)).followups == []
    await ann.in_dm.rate(ALIEN, 5)
    [sharing_prompt] = (await ann.rate(MATRIX, 4)).followups
    assert sharing_prompt.private
    assert "1 rating that this club cannot see" in sharing_prompt
    assert (await ann.rate(FARGO, 4)).followups == []
    assert ALIEN not in await bob.slash("ratings", member=ann)

    overview = await ann.click(sharing_prompt, "Share with this club")
    assert ALIEN in await bob.slash("ratings", member=ann)
    await ann.click(overview, "Share only what I rate here")
    assert ALIEN not in await bob.slash("ratings", member=ann)


async def test_asking_or_being_named_shares_nothing(ann, bob, stored):
    await ann.in_dm.rate(ALIEN, 5)
    await ann.slash("recommend")
    await ann.slash("watchlist", add=MATRIX)
    assert (await bob.slash("ratings", member=ann)).error_code is ErrorCode.INSUFFICIENT_DATA
    assert (await bob.slash("compare", member=ann)).error_code is ErrorCode.NOT_A_MEMBER
    assert stored("SELECT * FROM memberships") == []


async def test_leaving_hides_everything_and_keeps_the_ratings(ann, bob, ann_elsewhere, stranger):
    await ann.rate(MATRIX, 4)
    await ann_elsewhere.rate(FARGO, 3)
    prompt = await ann.click(await ann.slash("privacy"), "Leave this club")
    await ann.click(prompt, "Yes, leave")

    assert (await bob.slash("ratings", member=ann)).error_code is ErrorCode.INSUFFICIENT_DATA
    assert "has rated no films" in await bob.slash("top")
    assert "2 ratings" in await ann.slash("ratings")
    assert FARGO in await stranger.slash("ratings", member=ann_elsewhere)
    await ann.rate(HEAT, 2)
    assert MATRIX not in await bob.slash("ratings", member=ann)


async def test_an_erased_member_is_gone_from_the_files_at_once(club, bob, other_club, settings):
    zelda = club.join("Zeldaquux")
    await zelda.rate(MATRIX, 4, note="a secret remark")
    await zelda.add_and_rate("Home Movie Xyzzy", 2020, 5)
    await zelda.slash("watchlist", add=FARGO)
    await other_club.join(zelda).rate(ALIEN, 2)
    await bob.rate(MATRIX, 2)

    def read_database_files():
        return b"".join(f.read_bytes() for f in settings.data_dir.glob("matinee.db*"))

    byte_patterns = [b"Zeldaquux", b"secret remark", b"Xyzzy", zelda.id.to_bytes(8)]
    assert all(pattern in read_database_files() for pattern in byte_patterns)
    prompt = await zelda.click(await zelda.slash("privacy"), "Erase everything")
    await zelda.click(prompt, "Yes, erase everything")

    assert [pattern for pattern in byte_patterns if pattern in read_database_files()] == []
    assert "2.0★ from 1 rating" in await bob.slash("film", film=MATRIX)
    assert "0 ratings and 0 notes" in await zelda.slash("privacy")


async def test_someone_who_left_the_server_leaves_the_club(env, club, ann, bob, stored):
    await ann.rate(MATRIX, 4)
    await bob.rate(MATRIX, 2)
    club.guild.remove_member(ann.actor)
    await env.advance_time(DAY + 3600)
    assert "2.0★ from 1 rating" in await bob.slash("film", film=MATRIX)
    assert stored("SELECT count(*) FROM ratings") == [(2,)]


async def test_a_failing_check_removes_nobody(env, ann, stored):
    await ann.rate(MATRIX, 4)
    env.inject_error("GET", "/guilds/*/members/*", status=503, times=None)
    await env.advance_time(DAY + 3600)
    assert stored("SELECT person_id FROM memberships") == [(ann.id,)]


async def test_a_hand_typed_film_is_offered_only_to_its_author_and_their_club(
    ann, bob, ann_elsewhere, stranger
):
    await ann.add_and_rate("Our Wedding", 2019, 5)
    choice_value = (await bob.get_suggestions("our wedding"))["Our Wedding (2019)"]
    assert "Our Wedding (2019)" in await ann_elsewhere.get_suggestions("our wedding")
    assert "Our Wedding (2019)" in await ann.in_dm.get_suggestions("our wedding")
    for outsider in (stranger, bob.in_dm):
        assert "Our Wedding (2019)" not in await outsider.get_suggestions("our wedding")
        assert "Wedding" not in await outsider.slash("film", film=choice_value)


async def test_a_manager_removes_a_member(ann, bob, manager):
    await ann.rate(MATRIX, 0.5)
    assert "out of the club" in await manager.remove_member(ann)
    assert "no ratings to show" in await bob.slash("film", film=MATRIX)
    assert MATRIX in await ann.slash("ratings")
    assert (await manager.remove_member(bob)).error_code is ErrorCode.NOT_A_MEMBER


async def test_a_manager_renames_a_film_in_their_own_club_only(ann, bob, manager, stranger):
    await ann.add_and_rate("Lsot Kites", 2023, 5)
    await ann.rate("Lsot Kites (2023)", 5, note="Lovely")
    await stranger.add_and_rate("Lsot Kites", 2023, 1)

    await manager.slash("manage rename-film", film="Lsot Kites (2023)", title="Lost Kites")

    assert "★★★★★ Ann: “Lovely”" in await bob.slash("film", film="Lost Kites (2023)")
    assert "Lsot Kites (2023)" not in await bob.get_suggestions("lsot lives")
    assert "Lsot Kites (2023)" in await stranger.slash("ratings")


async def test_a_manager_can_mend_the_case_of_a_title(ann, bob, manager):
    await ann.add_and_rate("lost kites", 2023, 5)
    await manager.slash("manage rename-film", film="lost kites (2023)", title="Lost Kites")
    await bob.add_and_rate("Lost Kytes", 2023, 4)
    await manager.slash("manage rename-film", film="Lost Kytes (2023)", title="Lost Kites")
    assert "**Lost Kites (2023)** · 4.5★ from 2" in await bob.slash("top")


async def test_a_removed_film_leaves_the_club_and_stays_with_its_rater(ann, bob, manager):
    await ann.add_and_rate("Rude Words", 2023, 5)
    await manager.remove_film("Rude Words (2023)")

    assert "Rude Words (2023)" not in await bob.get_suggestions("rude words")
    assert "Rude" not in await bob.slash("top")
    assert "Rude Words (2023)" in await ann.slash("ratings")
    error_reply = await ann.slash("rate", film="Rude Words (2023)", stars=5)
    assert error_reply.error_code is ErrorCode.FILM_REMOVED
    assert (await bob.add_and_rate("Rude Words", 2023, 5)).error_code is ErrorCode.FILM_REMOVED


async def test_catalogue_films_and_other_members_are_out_of_reach(club, ann, manager):
    error_reply = await manager.slash("manage remove-film", film=MATRIX)
    assert error_reply.error_code is ErrorCode.FILM_NOT_EDITABLE
    await ann.add_and_rate("Some Film", 2023, 5)
    rename_reply = await manager.slash(
        "manage rename-film", film="Some Film (2023)", title="The Matrix", year=1999
    )
    assert rename_reply.error_code is ErrorCode.FILM_NOT_EDITABLE

    [command] = [c for c in await club.env.bot.tree.fetch_commands() if c.name == "manage"]
    club.guild.set_command_permissions(command, {ann.actor: True})
    error_reply = await ann.slash("manage remove-member", member=manager)
    assert error_reply.error_code is ErrorCode.PERMISSION_DENIED
    error_reply = await ann.slash("manage remove-film", film="Some Film (2023)")
    assert error_reply.error_code is ErrorCode.PERMISSION_DENIED


@pytest.mark.parametrize("outage", [False, True])
async def test_a_club_goes_thirty_days_after_the_bot_was_removed(env, club, ann, stored, outage):
    await ann.rate(MATRIX, 4, note="Kept")
    await env.bot.get_guild(club.id).leave()
    if outage:
        env.inject_error("GET", "/guilds/*", status=503, times=None)
    await env.settle()
    run_maintenance = env.bot.get_cog("MaintenanceCog").run_hourly_maintenance
    await run_maintenance()

    env.backend.advance_clock(29 * DAY)
    await run_maintenance()
    assert stored("SELECT id FROM clubs") == [(club.id,)]
    env.backend.advance_clock(DAY)
    await run_maintenance()

    assert stored("SELECT id FROM clubs") == ([(club.id,)] if outage else [])
    assert MATRIX in await ann.in_dm.slash("ratings")
    assert stored("SELECT text FROM notes") == [("Kept",)]


async def test_declining_on_an_old_card_does_not_join_again(ann, stored):
    old_card = await ann.enable_full_sharing()
    prompt = await ann.click(await ann.slash("privacy"), "Erase everything")
    await ann.click(prompt, "Yes, erase everything")
    await ann.click(old_card, "Share only what I rate here")
    assert stored("SELECT * FROM people") == []


async def test_sharing_a_list_that_the_club_cannot_see_posts_nothing(club, ann):
    await ann.in_dm.rate(ALIEN, 5)
    assert "cannot see any" in await ann.click(await ann.slash("ratings"), "Share")
    assert club.posts == []


async def test_nobody_gets_a_strangers_spelling(ann, bob, stranger):
    await stranger.add_and_rate("LOST KITES!!!", 2023, 1)
    await ann.add_and_rate("Lost Kites", 2023, 5)
    form = await bob.click(await bob.slash("rate", film="qqqzzz", stars=4), "Add a missing film")
    await bob.submit(form, title="lost kites", year="2023")
    assert "**Lost Kites (2023)** · 4.5★ from 2" in await bob.slash("top")


async def test_sharing_a_private_film_brings_it_into_the_club(club, ann, bob):
    await ann.in_dm.add_and_rate("Our Wedding", 2019, 5)
    await ann.click(await ann.slash("film", film="Our Wedding (2019)"), "Share")
    assert "Our Wedding (2019)" in await bob.click(club.posts[0], "Watchlist")


@pytest.mark.parametrize(
    ("command", "option"),
    [("film", "film"), ("predict", "film"), ("bias", "film"), ("recommend", "like")],
)
async def test_a_removed_film_cannot_be_shared(ann, manager, command, option):
    await ann.add_and_rate("Rude Words", 2023, 5)
    card = await ann.slash(command, **{option: "Rude Words (2023)"})
    await manager.remove_film("Rude Words (2023)")
    error_reply = await ann.click(card, "Share")
    assert error_reply.private
    assert error_reply.error_code is ErrorCode.FILM_REMOVED


async def test_being_asked_about_sharing_joins_nothing(ann, bob, stored):
    await ann.in_dm.rate(ALIEN, 5)
    await bob.rate(HEAT, 3)
    [sharing_prompt] = (await ann.click(await ann.slash("predict", film=FARGO), "Share")).followups
    assert "1 rating that this club cannot see" in sharing_prompt
    assert (await ann.click(await ann.slash("predict", film=FARGO), "Share")).followups == []

    assert stored("SELECT person_id FROM memberships") == [(bob.id,)]
    assert "Ann" not in await bob.slash("together")


async def test_someone_who_left_stays_out_until_they_rate_or_share(ann, bob, stored):
    await ann.rate(ALIEN, 5)
    await bob.rate(HEAT, 3)
    await ann.click(await ann.click(await ann.slash("privacy"), "Leave this club"), "Yes, leave")
    await ann.slash("together")
    assert stored("SELECT person_id FROM memberships") == [(bob.id,)]


async def test_leaving_lists_what_is_withdrawn_and_no_changes_nothing(club, ann, stored):
    await ann.rate(MATRIX, 4)
    await ann.slash("nominate", film=HEAT)
    await cast_vote(ann, await open_poll(club, ann), ALIEN, FARGO)
    await plan_night(club, ann, film=MATRIX)

    prompt = await ann.click(await ann.slash("privacy"), "Leave this club")

    assert prompt.text.endswith("- 1 nomination\n- the votes in 1 open poll\n- 1 RSVP")
    assert "Nothing was changed" in await ann.click(prompt, "No, go back")
    assert stored("SELECT count(*) FROM votes") == [(2,)]
