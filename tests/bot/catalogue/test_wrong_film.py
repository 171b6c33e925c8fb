"""Preventing and correcting a match of a typed title to the wrong film."""

import pytest

from bot.interactions.options import FILM_ID_PREFIX
from core.errors import ErrorCode
from core.services.clubs.privacy import PrivacyService

WRONG_FILM_LABEL = "Wrong film?"
ORIGINAL, SEQUEL = "Jaws (1975)", "Jaws 2 (1978)"
MEMBER_TABLES = ("ratings", "club_ratings", "notes", "marks", "nominations")


@pytest.fixture
def own_rows(stored):
    return lambda: [stored(f"SELECT * FROM {table}") for table in MEMBER_TABLES]


async def test_a_namesake_is_not_saved_unasked(club, ann, stored):
    prompt = await ann.slash("rate", film="Parasite", stars=5)
    assert prompt.buttons[:2] == ["Parasite (2019)", "Parasite (1982)"]
    assert (stored("SELECT * FROM ratings"), club.posts) == ([], [])


@pytest.mark.parametrize(
    ("typed", "famous"),
    [("toy", "Toy Story (1995)"), ("inglorious bastards", "Inglourious Basterds (2009)")],
)
async def test_the_first_button_is_the_famous_film(ann, typed, famous):
    assert (await ann.slash("rate", film=typed, stars=4)).buttons[0] == famous


async def test_the_rejected_film_is_offered_last(ann):
    prompt = await ann.click(await ann.slash("film", film="Jaws"), WRONG_FILM_LABEL)
    assert [label for label in prompt.buttons if "(" in label][-1] == ORIGINAL


async def test_a_rating_moves_to_the_right_film_with_its_note(club, ann, bob, restart):
    await ann.rate("Jaws", 4, note="Good dog")
    await restart()
    [card] = club.posts
    assert (await bob.click(card, WRONG_FILM_LABEL)).error_code is ErrorCode.PERMISSION_DENIED

    prompt = (await ann.click(card, WRONG_FILM_LABEL)).followups[0]
    assert prompt.private
    assert "no ratings yet" in await ann.slash("ratings")
    assert [post.text for post in club.posts] == [f"Taken back: **{ORIGINAL}** was the wrong film."]

    await ann.submit(await ann.click(prompt, "Add a missing film"), title="Jaws", year="2025")
    assert "Jaws (2025) · **★★★★**\n-# Good dog" in await ann.slash("ratings")


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("rate", {"film": "Jaws", "stars": 1, "note": "New"}),
        ("unrate", {"film": "Jaws"}),
        ("watchlist", {"add": "Jaws"}),
        ("nominate", {"film": "Jaws"}),
    ],
)
async def test_what_was_there_before_comes_back(env, ann, own_rows, command, options):
    await ann.rate(ORIGINAL, 5, note="Old")
    await ann.in_dm.rate(ORIGINAL, 4, note="Private")
    before = own_rows()
    await env.advance_time(2)
    reply = await ann.slash(command, **options)
    assert own_rows() != before
    await ann.click(reply, WRONG_FILM_LABEL)
    assert own_rows() == before


async def test_a_rating_that_is_taken_back_gives_the_watchlist_its_film_again(ann):
    await ann.slash("watchlist", add=ORIGINAL)
    await ann.click(await ann.rate("Jaws", 4), WRONG_FILM_LABEL)
    assert ORIGINAL in await ann.slash("watchlist")


async def test_a_later_rating_is_not_lost_to_an_old_button(ann):
    first = await ann.rate("Jaws", 4)
    await ann.rate(ORIGINAL, 2)
    assert (await ann.click(first, WRONG_FILM_LABEL)).error_code is ErrorCode.UNDO_UNAVAILABLE
    assert f"{ORIGINAL} · **★★**" in await ann.slash("ratings")


@pytest.mark.parametrize(
    ("command", "option"),
    [("film", "film"), ("predict", "film"), ("bias", "film"), ("recommend", "like")],
)
async def test_a_question_is_asked_again_and_not_written_down(ann, stored, command, option):
    reply = await ann.slash(command, **{option: "Jaws"})
    assert stored("SELECT * FROM people") == []
    assert SEQUEL in await ann.click(await ann.click(reply, WRONG_FILM_LABEL), SEQUEL)


async def test_unrate_asks_only_about_rated_films(ann):
    await ann.rate("Dune (1984)", 3)
    assert (await ann.slash("unrate", film="Dune")).buttons == ["Dune (1984)"]


async def test_a_picked_film_needs_no_button(ann):
    choice_value = (await ann.get_suggestions("Jaws"))[ORIGINAL]
    assert WRONG_FILM_LABEL not in (await ann.rate(choice_value, 4)).buttons


async def test_a_film_on_a_draft_ballot_is_replaced(ann):
    await ann.slash("poll create", films="Alien, Fargo")
    prompt = await ann.click(await ann.slash("poll add", film="Jaws"), WRONG_FILM_LABEL)
    draft = await ann.click(prompt, SEQUEL)
    assert (SEQUEL in draft, ORIGINAL in draft) == (True, False)


@pytest.mark.parametrize(
    ("films", "unknown"),
    [
        ("Good Luck, Have Tea, Don't Cry; Fargo", "Good Luck, Have Tea, Don't Cry"),
        ("Fargo, I, Zelmira", "I, Zelmira"),
        ("Smile, Darn Ya, Smile!; Fargo", "Smile, Darn Ya, Smile!"),
    ],
)
async def test_an_unknown_title_with_commas_is_asked_about_whole(ann, stored, films, unknown):
    [prompt] = (await ann.slash("poll create", films=films)).followups
    assert f"“{unknown}”" in prompt
    assert stored("SELECT title FROM ballot_entries JOIN films ON id = film_id") == [("Fargo",)]


async def test_each_unknown_title_in_a_row_gets_a_question(ann):
    first, second = (await ann.slash("poll create", films="Zanora, Quonclave, Fargo")).followups
    assert "“Zanora”" in first
    assert "“Quonclave”" in second


async def test_titles_that_were_taken_for_one_can_be_split(ann):
    [prompt] = (await ann.slash("poll create", films="Qz, Quonclave, Fargo")).followups
    first, second = (await ann.click(prompt, "These are several films")).followups
    assert "“Qz”" in first
    assert "“Quonclave”" in second


@pytest.mark.parametrize(
    ("title", "year", "meant"),
    [
        ("The Matrix", "1998", "The Matrix (1999)"),
        ("The Matirx", "1999", "The Matrix (1999)"),
        ("Saltmarsh", "2024", "Saltmarsh (2025)"),
    ],
)
async def test_adding_a_look_alike_is_asked_about(ann, bob, title, year, meant):
    await bob.add_and_rate("Saltmarsh", 2025, 4)

    async def submit_new_film():
        form = await ann.click(await ann.slash("rate", film="zzzz", stars=3), "Add a missing film")
        return await ann.submit(form, title=title, year=year)

    assert meant in await ann.click(await submit_new_film(), meant)
    assert f"{title} ({year})" in await ann.click(
        await submit_new_film(), "No, add it as I typed it"
    )


async def test_removing_a_film_offers_no_correction(ann, manager):
    await ann.add_and_rate("Lost Kites", 2023, 5)
    for film in ("Fargo (1996)", "Lost Kites"):
        assert (
            WRONG_FILM_LABEL not in (await manager.slash("manage remove-film", film=film)).buttons
        )


async def test_a_rating_can_be_taken_back_after_leaving(env, club, ann, stored):
    await ann.in_dm.rate(ORIGINAL, 2)
    card = await ann.rate("Jaws", 4)
    await PrivacyService(env.bot.resources).leave_club(club.id, ann.id)

    assert (await ann.click(card, WRONG_FILM_LABEL)).error_code is None
    assert stored("SELECT stars FROM ratings") == [(2,)]
    assert stored("SELECT * FROM club_ratings") == []


@pytest.mark.parametrize("unrate", [False, True])
async def test_no_copy_is_kept_of_a_note_that_is_gone(ann, stored, unrate):
    def list_drafts_with_note():
        return [row for row in stored("SELECT * FROM drafts") if "REGRET" in str(row)]

    await ann.rate("Jaws", 4, note='REGRET "é" 🎬')
    card = await ann.rate(ORIGINAL, 3)
    assert list_drafts_with_note()

    if unrate:
        await ann.slash(
            "unrate", film=f"{FILM_ID_PREFIX}{stored('SELECT film_id FROM ratings')[0][0]}"
        )
    else:
        await ann.click(card, "Drop the note")
    assert (stored("SELECT * FROM notes"), list_drafts_with_note()) == ([], [])
