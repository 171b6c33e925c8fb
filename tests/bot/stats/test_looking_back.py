"""/year, /stats and /top, on a club small enough to compute the expected values by hand."""

import random
import re
import sqlite3
from contextlib import closing

import pytest

from tests.support.export_files import build_letterboxd_diary, build_letterboxd_ratings, build_zip
from tests.support.steps import (
    ALIEN,
    BRAZIL,
    DAY,
    FARGO,
    HEAT,
    HOUR,
    find_posts,
    get_mentioned_user_ids,
    record_past_night,
)

BLADE_RUNNER, JAWS = "Blade Runner (1982)", "Jaws (1975)"
NIGHTS = [
    # Each row has the film, the date, the picker's index, and the stars of Ann, Bob and Cat.
    (ALIEN, "10 Jan 2025", 0, (5, 5, 4)),
    (BLADE_RUNNER, "10 Feb 2025", 0, (4, 4, 4)),
    (FARGO, "10 Mar 2025", 1, (4, 4.5, 1)),
    (HEAT, "20 Mar 2025", 1, (2, 2, 1.5)),
    (JAWS, "10 May 2025", 2, (3, 3, 3)),
    (BRAZIL, "10 Jun 2025", 2, (5,)),
]


@pytest.fixture
async def year(ann, bob, cat, settings):
    """Record `NIGHTS`, and set every stored prediction to 4 stars."""
    people = (ann, bob, cat)
    for film, day, picker, stars in NIGHTS:
        await record_past_night(
            ann, film, day, dict(zip(people, stars, strict=False)), people[picker]
        )
    with closing(sqlite3.connect(settings.database_path)) as db, db:
        db.execute("UPDATE reveals SET predicted = 4")


def get_alt_text(card):
    [gallery] = [part for part in card.parts if part["type"] == 12]
    return gallery["items"][0]["description"]


async def test_each_figure_of_a_small_club(year, ann, bob, cat):
    card = await bob.slash("year")
    pages = [await ann.slash("film", film=night[0]) for night in NIGHTS]
    minutes = sum(int(re.search(r"(\d+) min", page.text)[1]) for page in pages)
    biases = {}
    for name, person in {"Ann": ann, "Bob": bob, "Cat": cat}.items():
        bias_text = re.search(r"bias: (\S+)★", (await person.slash("bias")).text)[1]
        biases[name] = float(bias_text.replace("−", "-"))

    assert card.private
    assert get_alt_text(card).startswith(
        f"2025: 6 films in about {round(minutes / 60)} hours. Best"
    )
    for line in (
        "The club watched 6 films in 2025",
        f"**Best night:** {ALIEN} · 4.7★ from 3 ratings",  # Brazil's single 5 does not qualify.
        f"**Worst night:** {HEAT} · 1.8★ from 3 ratings",
        f"**Most divisive:** {FARGO} · from 1★ to 4.5★",
        f"**Boldest dissent:** Cat on {FARGO} · 1★, the others 4.3★",
        "**Best picker:** Ann · 4.3★ over 2 picks",
        "**Closest pair:** Ann and Bob · 0.1★ apart on 5 films",
        "**Harshest:** Cat",
        "**Favourite director:** Ridley Scott · 4.3★ over 2 films",
        "**Predictions:** 1.0★ off on average · 6 of 16 within ½★",
    ):
        assert line in card
    # /bias rounds to two decimals, so members can tie there.
    assert biases[re.search(r"Least harsh:\*\* (\w+)", card.text)[1]] == max(biases.values())
    bias_magnitude = re.search(r"Harshest.*([\d.]{3})★ below", card.text)[1]
    assert -float(bias_magnitude) == pytest.approx(biases["Cat"], abs=0.06)
    assert not (await bob.click(card, "Share")).private

    member_card = await ann.click(await ann.slash("year"), "My year")
    for line in (
        "You watched 6 films in 2025",
        f"**Worst film:** {HEAT} · 2.0★",
        f"**Boldest dissent:** {HEAT} · 2★, most people 3.9★",
        "**Picks for the club:** 2 films · rated 4.3★",
        "**Closest member:** Bob · 0.1★ apart on 5 films",
        "**Favourite director:** Ridley Scott · 4.5★ over 2 films",
        "**Predictions:** 0.8★ off on average · 2 of 6 within ½★",
    ):
        assert line in member_card

    stats = await cat.slash("stats")
    assert re.findall(r"\d\. \*\*(\w+)\*\* · (.+)", stats.text) == [
        ("Ann", "4.3★ over 2 picks"),
        ("Cat", "4.0★ over 2 picks"),
        ("Bob", "2.5★ over 2 picks"),
        ("Ann", "6 nights (100%)"),
        ("Bob", "5 nights (83%)"),
        ("Cat", "5 nights (83%)"),
        ("Cat", "1.3★ off over 5 nights"),
        ("Bob", "0.9★ off over 5 nights"),
        ("Ann", "0.8★ off over 6 nights"),
    ]

    await bob.rate("Vertigo (1958)", 5)
    assert "Vertigo" in await ann.slash("top")
    together_card = await ann.slash("top", together=True)
    expected_order = [film.split()[0] for film in (ALIEN, BRAZIL, BLADE_RUNNER, FARGO, JAWS, HEAT)]
    assert re.findall(r"\*\*(\w+)", together_card.text) == expected_order
    filtered_card = await ann.slash("top", together=True, about="Ridley Scott", years="1980s")
    assert re.findall(r"\*\*(\w+)", filtered_card.text) == ["Blade"]


async def test_hidden_ratings_move_no_figure(year, ann, bob, cat, dan, other_club):
    async def collect_card_texts():
        cards = [await dan.slash("year"), await dan.slash("year", member=cat)]
        cards += [await dan.slash("year", year=2026, member=cat), await dan.slash("stats")]
        return [card.text for card in (*cards, await dan.slash("top", together=True))]

    await dan.click(await dan.slash("night record", film="Vertigo", when="1 Jul 2025"), "Record it")
    before, rng = await collect_card_texts(), random.Random(0)
    other_scope_raters = [person.in_dm for person in (ann, bob, cat)] + [other_club.join(cat)]
    for _ in range(12):
        stars = rng.randint(1, 10) / 2
        await rng.choice(other_scope_raters).rate(rng.choice(NIGHTS)[0], stars)
        await rng.choice((ann, bob, cat)).rate("Vertigo (1958)", stars)
    data = build_zip({"diary.csv": build_letterboxd_diary(("Psycho", 1960, 5, "2025-04-01"))})
    await cat.click(await cat.slash("import", file=("letterboxd.zip", data)), "Import")

    assert await collect_card_texts() == before
    await cat.enable_full_sharing()
    assert "watched 6 films" in await dan.slash("year", member=cat)


async def test_a_year_goes_by_the_days_of_watching(ann):
    films = [("Alien", 1979), ("Heat", 1995), ("Fargo", 1996), ("Jaws", 1975), ("Brazil", 1985)]
    films += [("Psycho", 1960), ("Vertigo", 1958), ("Rocky", 1976), ("Casablanca", 1942)]
    diary_entries = [("Alien", 1979, 4, "2024-05-01"), ("Alien", 1979, 4, "2025-02-01")]
    diary_entries += [("Heat", 1995, 4, "2024-06-01"), ("Up", 2009, "", "2025-03-01")]
    files = {
        "ratings.csv": build_letterboxd_ratings(*((*film, 4) for film in films), day="2025-12-01")
    }
    data = build_zip(files | {"diary.csv": build_letterboxd_diary(*diary_entries)})
    import_reply = await ann.click(
        await ann.slash("import", file=("letterboxd.zip", data)), "Import"
    )

    await ann.click(await ann.slash("unrate", film="alien"), "Wrong film?")
    card = await ann.in_dm.slash("year")
    assert "You watched 2 films in 2025" in card
    assert "Not counted: 7 films" in card
    assert "Best film" not in card
    prompt = await ann.click(await ann.slash("year", member=ann), "Share")
    assert (prompt.private, "sees 0 of your 2 films" in prompt) == (True, True)
    assert "You watched 2 films in 2024" in await ann.in_dm.click(card, "2024")
    await ann.click(import_reply, "Undo")
    assert "no film that you watched" in await ann.in_dm.slash("year", year=2024)


async def test_showing_a_film_again_leaves_its_first_night_as_it_was(ann, bob):
    await record_past_night(ann, ALIEN, "10 Jan 2024", {ann: 5, bob: 5})
    await record_past_night(ann, HEAT, "10 Feb 2024", {ann: 3, bob: 3})
    await record_past_night(ann, ALIEN, "10 Jan 2025", {ann: 2, bob: 2})
    assert f"**Best night:** {ALIEN} · 5.0★" in await ann.slash("year", year=2024)
    assert re.findall(r"(\d\.\d)★", (await ann.slash("night history")).text) == [
        "2.0",
        "3.0",
        "5.0",
    ]
    await bob.slash("unrate", film=ALIEN)
    assert "5.0★" not in await ann.slash("year", year=2024)


async def test_too_little_wins_no_title(ann, bob):
    assert "no nights" in await ann.slash("year")
    assert (await ann.slash("stats")).private
    await record_past_night(ann, ALIEN, "10 Jan 2025", {ann: 5, bob: 1}, ann)
    assert (await ann.slash("year")).text == "## The club watched 1 film in 2025"
    assert "Best pickers" not in await ann.slash("stats")


async def test_names_that_the_font_lacks_get_a_key(club, ann):
    kurosawa = club.join("黒澤 @everyone")
    for film, day, *_ in NIGHTS[:3]:
        await record_past_night(ann, film, day, {ann: 5, kurosawa: 1})
    assert "#1 黒澤" in await ann.slash("year")


async def test_january_offers_last_year_once(env, club, ann, bob, restart):
    for film, day, *_ in NIGHTS[:3]:
        await record_past_night(ann, film, day, {ann: 4})
    await env.advance_time(9 * HOUR)
    assert find_posts(club, "2025 is ready") == []
    await env.advance_time(2 * HOUR)
    assert get_mentioned_user_ids(env) == {ann.id}
    await restart()
    await env.advance_time(DAY)

    [offer] = find_posts(club, "2025 is ready")
    assert "watched 3 films in 2025" in await bob.click(offer, "Show 2025")


@pytest.mark.parametrize("of_two", [4, 4.5])
async def test_the_worst_night_is_never_as_good_as_the_best(manager, of_two):
    rows = [
        "Date,Film,A,B,C,D,E,F,G,H",
        f"2025-01-10,{ALIEN}" + ",4" * 8,
        f"2025-02-10,{HEAT},{of_two},{of_two}",
        *(f"2025-03-1{day},{film},0.5" for day, film in enumerate((FARGO, JAWS, BRAZIL))),
    ]
    card = await manager.slash("manage import-sheet", file=("a.csv", "\n".join(rows).encode()))
    await manager.click(await manager.choose(card, "Out of 5"), "Import")
    card = await manager.slash("year")
    assert "watched 5 films" in card
    assert "Worst night" not in card
