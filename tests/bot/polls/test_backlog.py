from core.errors import ErrorCode
from tests.support.steps import (
    ALIEN,
    BRAZIL,
    DAY,
    FARGO,
    HEAT,
    HOUR,
    cast_vote,
    close_poll,
    list_card_films,
    open_poll,
)


async def nominate_films(person, *films):
    return [await person.slash("nominate", film=film) for film in films][-1]


async def test_nominations_take_turns_by_member_and_make_nobody_one(ann, bob, stored):
    await nominate_films(ann, ALIEN, BRAZIL)
    assert not (await nominate_films(bob, FARGO)).private
    assert (await nominate_films(bob, ALIEN)).error_code is ErrorCode.DUPLICATE_FILM
    assert list_card_films(await bob.slash("backlog")) == [ALIEN, FARGO, BRAZIL]
    assert stored("SELECT * FROM memberships") == []


async def test_the_limit_is_a_setting_and_withdrawing_makes_room(ann, bob, manager):
    await manager.slash("settings", nominations=1)
    assert (await nominate_films(ann, ALIEN, BRAZIL)).error_code is ErrorCode.LIMIT_EXCEEDED
    assert not [part for part in (await bob.slash("backlog")).parts if part["type"] == 3]
    await ann.choose(await ann.slash("backlog"), ALIEN)
    assert "nominated" in await nominate_films(ann, BRAZIL)


async def test_losers_carry_over_until_they_are_pruned(club, ann, manager):
    await nominate_films(ann, ALIEN, BRAZIL)
    for winner in (ALIEN, FARGO, HEAT):
        await cast_vote(ann, await open_poll(club, ann, films=f"{BRAZIL}; {winner}"), winner)
        await close_poll(ann)
    await nominate_films(ann, HEAT)
    backlog = await manager.slash("backlog")
    assert list_card_films(backlog) == [HEAT, BRAZIL]
    assert "lost 3 polls" in backlog
    assert (await ann.slash("backlog")).buttons == []
    prompt = await manager.click(backlog, "Prune 1 film that lost 3 polls")
    assert BRAZIL in await ann.slash("backlog")
    pruned_backlog = await manager.click(prompt, "Yes, prune")
    assert (list_card_films(pruned_backlog), pruned_backlog.buttons) == ([HEAT], [])


async def test_nominations_go_with_whoever_left_the_server_or_was_removed(
    env, club, ann, bob, cat, manager
):
    await nominate_films(ann, ALIEN)
    await nominate_films(bob, BRAZIL)
    await nominate_films(cat, FARGO)
    await manager.remove_member(cat)
    club.guild.remove_member(bob.actor)
    await env.advance_time(DAY + HOUR)
    assert list_card_films(await ann.slash("backlog")) == [ALIEN]


async def test_a_film_added_in_private_reaches_the_club_unless_it_was_removed(ann, bob, manager):
    film = "Zzyzx Road (2020)"
    await ann.in_dm.add_and_rate("Zzyzx Road", 2020, 4)
    await nominate_films(ann, film)
    assert film in await bob.get_suggestions("zzyzx")
    await manager.remove_film(film)
    assert "Nothing is waiting" in await bob.slash("backlog")
    assert (await nominate_films(ann, film)).error_code is ErrorCode.FILM_REMOVED
