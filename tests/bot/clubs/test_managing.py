"""A manager's changes to manually added films affect only the manager's club."""

import pytest

from core.errors import ErrorCode

MISSPELT_LABEL, CORRECT_LABEL = "Lsot Kites (2023)", "Lost Kites (2023)"


@pytest.fixture
def ann_elsewhere(other_club, ann):
    return other_club.join(ann)


@pytest.fixture
def stranger(other_club):
    return other_club.join("Stranger")


async def rename_film(manager, film=MISSPELT_LABEL, title="Lost Kites"):
    return await manager.slash("manage rename-film", film=film, title=title)


@pytest.mark.parametrize("shares_here", [False, True])
@pytest.mark.parametrize("shares_elsewhere", [False, True])
async def test_renaming_changes_nothing_in_a_raters_other_club(
    ann, bob, manager, ann_elsewhere, stranger, shares_here, shares_elsewhere
):
    await ann.add_and_rate("Lsot Kites", 2023, 5)
    await ann.rate(MISSPELT_LABEL, 5, note="Said here")
    await ann_elsewhere.rate(MISSPELT_LABEL, 3, note="Said elsewhere")
    await stranger.rate(MISSPELT_LABEL, 1)
    for person, shares in ((ann, shares_here), (ann_elsewhere, shares_elsewhere)):
        if shares:
            await person.enable_full_sharing()

    async def capture_other_club_replies():
        replies = await stranger.slash("top"), await stranger.slash("ratings", member=ann_elsewhere)
        return [reply.text for reply in replies], await stranger.get_suggestions("l kites 2023")

    before = await capture_other_club_replies()
    await rename_film(manager, title="Lots Kites")
    await rename_film(manager, film="Lots Kites (2023)")

    assert await capture_other_club_replies() == before
    ratings_card = await bob.slash("ratings", member=ann)
    assert (
        f"{CORRECT_LABEL} · **{'★★★' if shares_here else '★★★★★'}**\n-# Said here" in ratings_card
    )
    assert "1 rating" in ratings_card
    assert "2 ratings" in await ann.slash("ratings")


async def test_a_copy_is_shared_once_its_author_rates_it(ann, manager, ann_elsewhere, stranger):
    await ann.add_and_rate("Lsot Kites", 2023, 5)
    await ann_elsewhere.enable_full_sharing()
    await rename_film(manager)
    await ann.rate(CORRECT_LABEL, 5)
    assert CORRECT_LABEL in await stranger.slash("top")


async def test_renaming_does_not_bring_back_a_film_that_another_club_removed(
    ann, manager, other_club, ann_elsewhere, stranger
):
    await ann.add_and_rate("Lsot Kites", 2023, 5)
    await ann_elsewhere.rate(MISSPELT_LABEL, 5)
    await other_club.join("Warden", manager=True).remove_film(MISSPELT_LABEL)
    await rename_film(manager)
    assert "has rated no films" in await stranger.slash("top")


async def test_a_merge_keeps_what_was_said_here_and_shows_no_private_rating(ann, bob, manager):
    await ann.add_and_rate("Lsot Kites", 2023, 5)
    await ann.in_dm.add_and_rate("Lost Kites", 2023, 1)
    await rename_film(manager)
    assert f"**{CORRECT_LABEL}** · 5.0★ from 1" in await bob.slash("top")


async def test_the_new_title_is_spelt_as_the_manager_typed_it(ann, manager, stranger):
    await stranger.add_and_rate("LOST KITES!", 2023, 1)
    await ann.add_and_rate("Lsot Kites", 2023, 5)
    assert CORRECT_LABEL in await rename_film(manager)
    assert (await rename_film(manager, film=CORRECT_LABEL)).error_code is ErrorCode.ALREADY_DONE


async def test_only_the_clubs_own_films_are_offered_and_changed(ann, manager):
    assert await manager.get_suggestions("", "manage remove-film") == {}
    await ann.add_and_rate("Lsot Kites", 2023, 5)
    await manager.in_dm.add_and_rate("Our Wedding", 2019, 5)
    assert list(await manager.get_suggestions("", "manage remove-film")) == [MISSPELT_LABEL]
    assert (
        await rename_film(manager, film="Our Wedding (2019)")
    ).error_code is ErrorCode.FILM_NOT_FOUND


async def test_removing_a_film_is_asked_about_and_can_be_undone(ann, bob, manager):
    await ann.add_and_rate("Lost Kites", 2023, 5)
    prompt = await manager.slash("manage remove-film", film=CORRECT_LABEL)
    assert CORRECT_LABEL in await bob.slash("top")

    removal_reply = await manager.click(prompt, "Yes, remove it")
    assert "has rated no films" in await bob.slash("top")
    await manager.click(removal_reply, "Bring it back")
    assert CORRECT_LABEL in await bob.slash("top")

    await manager.remove_film(CORRECT_LABEL)
    await manager.choose(await manager.slash("manage restore-film"), CORRECT_LABEL)
    assert "from 2 ratings" in await bob.rate(CORRECT_LABEL, 3)
    assert "No film has been removed" in await manager.slash("manage restore-film")


async def test_removing_a_member_is_asked_about(ann, bob, manager):
    await ann.rate("Fargo", 5)
    await ann.slash("nominate", film="Alien")
    assert "1 nomination" in await manager.slash("manage remove-member", member=ann)
    assert "Fargo" in await bob.slash("top")


async def test_old_buttons_follow_a_film_through_its_renamings(club, ann, bob, manager):
    await ann.add_and_rate("Lsot Kites", 2023, 5)
    card = club.posts[-1]
    await rename_film(manager, title="Lots Kites")
    await rename_film(manager, film="Lots Kites (2023)")
    assert CORRECT_LABEL in await bob.submit(await bob.click(card, "Rate it too"), stars=["4.0"])
