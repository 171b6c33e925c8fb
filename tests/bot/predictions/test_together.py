from core.errors import ErrorCode
from tests.support.actors import Reply
from tests.support.steps import ALIEN, FARGO, HEAT, get_post, list_card_films


def format_mentions(*people):
    return " ".join(f"<@{person.id}>" for person in people)


async def test_each_pick_tells_how_the_group_stands_to_it(ann, bob, cat):
    for person in (ann, bob, cat):
        await person.rate(HEAT, 4)
    best_film = list_card_films(await ann.slash("together"))[0]
    await bob.slash("watchlist", add=best_film)
    await cat.rate(best_film, 5)

    group_card = await ann.slash("together", aim="average")

    assert not group_card.private
    assert len(list_card_films(group_card)) == 6
    line = group_card.text.partition(f"**{best_film}**")[2].splitlines()[2]
    assert line.startswith("-# Lowest ")
    assert "seen by 1 · wanted by 1" in line
    assert HEAT not in group_card


async def test_ratings_that_the_club_may_not_see_change_nothing(club, ann, bob, stored):
    await ann.rate(ALIEN, 5)
    before = await ann.slash("together", members=format_mentions(bob))
    assert f"don't know the taste of <@{bob.id}>" in before
    await bob.in_dm.rate_all(dict.fromkeys(list_card_films(before)[:2], 0.5))
    await ann.in_dm.rate(list_card_films(before)[2], 0.5)

    assert (await ann.slash("together", members=format_mentions(bob))).text == before.text
    assert stored("SELECT person_id FROM memberships") == [(ann.id,)]

    await bob.enable_full_sharing()
    after = await ann.slash("together", members=format_mentions(bob))
    assert "don't know" not in after
    assert list_card_films(before)[0] not in after


async def test_the_group_is_the_voice_channel_of_whoever_is_in_one(club, ann, bob, cat):
    for person in (ann, bob, cat):
        await person.rate(HEAT, 4)
    assert (await ann.slash("together", group="voice")).error_code is ErrorCode.NOT_IN_VOICE_CHANNEL
    voice = club.guild.create_voice_channel("Cinema")
    await ann.actor.join_voice(voice)
    await bob.actor.join_voice(voice)
    assert f"average of <@{ann.id}>, <@{bob.id}>\n" in await ann.slash("together")
    assert "average of 3 people" in await ann.slash("together", group="club")


async def test_filters_apply_and_a_new_club_gets_answers(ann):
    group_card = await ann.slash("together", genre="Horror", years="1980s")
    assert list_card_films(group_card)
    assert all(film[-5:-2] == "198" for film in list_card_films(group_card))
    assert "Horror" in await ann.slash("film", film=list_card_films(group_card)[0])
    assert "Nothing fits" in await ann.slash("together", years="1700")


async def pick_members(person, card, *people):
    [menu_id] = [part["custom_id"] for part in card.parts if part["type"] == 5]
    selected_actors = [member.actor for member in people]
    return Reply(await person.actor.select(card.message, selected_actors, custom_id=menu_id))


async def test_members_are_found_by_their_names(club, ann, bob, cat):
    lee = club.join("Mary Lee")
    for person in (ann, bob, lee):
        await person.rate(HEAT, 4)
    for members_text in ("Bob Mary Lee", "bob, @mary and me", f"{format_mentions(bob)}Mary"):
        group_card = await ann.slash("together", members=members_text)
        assert f"average of <@{ann.id}>, <@{bob.id}>, <@{lee.id}>\n" in group_card
    assert f"don't know the taste of <@{cat.id}>" in await ann.slash("together", members="Ann Cat")


async def test_an_unclear_name_brings_a_member_picker_that_keeps_the_filters(club, ann, bob):
    sams = [club.join("Sam Hill"), club.join("Sam Dale")]
    for person in (ann, bob, *sams):
        await person.rate(HEAT, 4)
    filters = {"genre": "Western", "avoid": "War", "years": "1960-1999", "min_stars": 1.23456789}
    prompt = await ann.slash("together", members="Bob Sam Zed", aim="average", **filters)
    assert prompt.private
    assert "meant by “Sam” and “Zed”" in prompt

    group_card = await pick_members(ann, prompt, bob, sams[1])

    expected_card = await ann.slash(
        "together", members=format_mentions(bob, sams[1]), aim="average", **filters
    )
    assert (group_card.text, group_card.private) == (expected_card.text, False)
    assert f"average of <@{bob.id}>, <@{sams[0].id}>\n" in await pick_members(
        bob, group_card, sams[0]
    )


async def test_picks_can_be_nominated_or_put_to_a_poll(club, ann, bob):
    await ann.rate(FARGO, 5)
    group_card = await ann.slash("together")
    await bob.choose(group_card, list_card_films(group_card)[1])
    assert list_card_films(group_card)[1] in get_post(club, "**Bob** nominated")
    assert list_card_films(await bob.click(group_card, "Start a poll")) == list_card_films(
        group_card
    )


async def test_a_newcomer_is_told_when_their_watchlist_counts(ann):
    await ann.slash("watchlist", add=HEAT)
    assert "once you have rated a film here" in await ann.slash("together", watchlists=True)
    await ann.rate(FARGO, 4)
    assert list_card_films(await ann.slash("together", watchlists=True)) == [HEAT]
