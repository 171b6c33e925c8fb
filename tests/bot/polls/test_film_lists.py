import re

import pytest

from tests.support.steps import ALIEN, FARGO, HEAT, list_card_films


@pytest.mark.parametrize(
    "unknown", ["Red, Green & Royal Mauve", "Goodbye, Ghost", "Big, Cold, Dutiful Attorney"]
)
async def test_a_common_word_of_an_unknown_title_is_not_taken_for_a_film(ann, unknown):
    draft = await ann.slash("poll create", films=f"{unknown}, Fargo, {HEAT}")
    assert list_card_films(draft) == [FARGO, HEAT]
    [prompt] = draft.followups
    assert f"“{unknown}”" in prompt


async def test_a_common_word_beside_a_known_title_is_a_film(ann):
    draft = await ann.slash("poll create", films="Alien, Sabrina, Ghost")
    assert list_card_films(draft) == [ALIEN, "Ghost (1990)"]


async def test_a_draft_of_typed_titles_says_how_to_correct_one(ann):
    assert "Wrong film?" in await ann.slash("poll create", films="Jaws, Fargo")
    assert "Wrong film?" not in await ann.slash("poll create")


async def test_named_films_are_the_ballot_and_each_unknown_title_is_asked_about(ann):
    for text, expected, unknown in (
        ("Shrek, Breaking Bad", ["Shrek (2001)"], ["Breaking Bad"]),
        ("Jaws, Zorvana, Alien", ["Jaws (1975)", ALIEN], ["Zorvana"]),
        ("Zorvana, Ghost, Better Call Saul", ["Ghost (1990)"], ["Zorvana", "Better Call Saul"]),
        ("Breaking Bad, Zorvana, Fargo", [FARGO], ["Breaking Bad", "Zorvana"]),
        ("I, Zorvana", [], ["I, Zorvana"]),
    ):
        draft = await ann.slash("poll create", films=text)
        assert list_card_films(draft) == expected
        assert [re.search("“(.+?)”", prompt.text)[1] for prompt in draft.followups] == unknown
