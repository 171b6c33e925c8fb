"""/manage import-sheet and /night record, as a club uses them."""

import pytest

from core.errors import ErrorCode
from tests.support.export_files import build_workbook
from tests.support.steps import ALIEN, DAY, FARGO, HEAT, get_post

SHEET = """Date,Film,Picked by,Ann's rating,Bobby,Cat,Average,Comments
2023-01-06,Heat,Ann,8,6,absent,7,long
2023-01-13,Alien,Bobby,10,7,4,7,
2023-01-20,Ozymandias Uncut,Ann,2,,,2,
,Brazil,Cat,,,,,next time
"""
RATINGS_SQL = "SELECT title, stars FROM ratings JOIN films ON id = film_id ORDER BY title"
PENDING_COLUMNS_SQL = (
    "SELECT DISTINCT name FROM sheet_columns JOIN sheet_ratings USING (sheet_id, position)"
)


async def preview_sheet(manager, text=SHEET):
    card = await manager.slash("manage import-sheet", file=("club.csv", text.encode()))
    return await manager.choose(card, "Out of 10")


async def match_names(manager, card, *people):
    """Match the sheet's first names to `people`, in order, and return the card."""
    card = await manager.click(card, "Match names")
    for nth, person in enumerate(people):
        card = await manager.pick(card, person, nth=nth)
    return card


async def import_sheet(manager, *people, text=SHEET):
    names = await match_names(manager, await preview_sheet(manager, text), *people)
    return await manager.click(await manager.click(names, "Back to the preview"), "Import")


async def open_column(person, club):
    return await person.click([p for p in club.posts if "sheet is in" in p][-1], "See my column")


async def accept_column(person, club):
    return await person.click(await open_column(person, club), "Accept")


async def test_a_sheet_becomes_history_and_only_its_owner_makes_a_column_ratings(
    manager, ann, bob, cat, club, stored, restart
):
    card = await preview_sheet(manager)
    for expected_text in (
        "3 new nights",
        "6 ratings",
        "1 row: no rating",
        "1 film that I do not know",
    ):
        assert expected_text in card
    assert stored("SELECT id FROM nights") == []

    await import_sheet(manager, ann, bob)
    await restart()
    history = await cat.slash("night history")
    assert f"**{HEAT}** · 3.5★" in history
    assert f"3 ratings · picked by <@{bob.id}>" in history
    assert stored(RATINGS_SQL) == stored("SELECT * FROM memberships") == []
    assert (await open_column(cat, club)).error_code is ErrorCode.SHEET_COLUMN_NOT_FOUND
    error_reply = await cat.click(get_post(club, "sheet is in"), "Match names")
    assert error_reply.error_code is ErrorCode.PERMISSION_DENIED

    column_card = await open_column(bob, club)
    assert column_card.private
    assert f"{ALIEN} **★★★½**" in column_card
    await bob.click(column_card, "Accept")
    assert stored(RATINGS_SQL) == [("Alien", 3.5), ("Heat", 3.0)]
    assert f"<@{bob.id}>" not in get_post(club, "sheet is in")
    verdict = await cat.choose(history, ALIEN)
    assert "3.5★** from 3 ratings" in verdict
    assert "Bob **★★★½**" in verdict
    assert "Ann" not in verdict


async def test_newer_ratings_stay_and_an_undo_takes_back_only_the_sheets(
    manager, ann, club, stored
):
    await ann.in_dm.rate(HEAT, 1)
    import_reply = await import_sheet(manager, ann)
    assert "You have rated 1 of these" in await open_column(ann, club)
    await accept_column(ann, club)
    assert stored(RATINGS_SQL) == [("Alien", 5.0), ("Heat", 1.0), ("Ozymandias Uncut", 1.0)]
    assert stored("SELECT stars FROM visible_ratings ORDER BY 1") == [(1.0,), (4.0,), (5.0,)]
    await ann.rate(ALIEN, 2)

    await manager.click(await manager.click(import_reply, "Undo"), "Yes, undo it")

    assert stored(RATINGS_SQL) == [("Alien", 2.0), ("Heat", 1.0)]
    assert stored("SELECT stars FROM visible_ratings") == [(2.0,)]
    assert stored("SELECT id FROM nights UNION SELECT id FROM films WHERE id < 0") == []
    assert get_post(club, "was undone").buttons == []


async def test_the_same_sheet_again_adds_only_what_is_new(manager, ann, bob, club, stored):
    await import_sheet(manager, ann, bob)
    await accept_column(ann, club)
    await ann.slash("unrate", film=ALIEN)
    second_preview = await preview_sheet(manager)
    assert "**0 new nights**\n**0 ratings**" in second_preview

    extended_sheet = SHEET.replace("absent", "1") + "2023-02-03,Fargo,Ann,9,,,9,\n"
    await manager.click(await preview_sheet(manager, extended_sheet), "Import")

    assert stored("SELECT count(*) FROM nights") == [(4,)]
    assert f"**{HEAT}** · 2.5★" in await ann.slash("night history")
    assert "accepted **1 rating**" in await accept_column(ann, club)
    assert stored(RATINGS_SQL) == [("Fargo", 4.5), ("Heat", 4.0), ("Ozymandias Uncut", 1.0)]


async def test_columns_go_with_erasure_leaving_and_time_but_verdicts_stay(
    manager, ann, bob, club, stored, downtime
):
    await import_sheet(manager, ann, bob)
    before = (await manager.slash("night history")).text
    prompt = await ann.click(await ann.slash("privacy"), "Erase everything")
    await ann.click(prompt, prompt.buttons[0])
    await manager.remove_member(bob)
    assert stored(PENDING_COLUMNS_SQL) == [("Cat",)]

    await downtime(30 * DAY + 1)

    assert stored("SELECT * FROM sheet_columns") == stored(PENDING_COLUMNS_SQL) == []
    assert get_post(club, "sheet is in").buttons == ["Past nights"]
    after = await manager.slash("night history")
    assert after.text == before.replace(f" · picked by <@{ann.id}>", "")


async def test_a_column_can_be_disowned_matched_again_and_deleted(manager, ann, bob, club, stored):
    await import_sheet(manager, bob)
    await bob.click(await open_column(bob, club), "That is not me")
    assert (await open_column(bob, club)).error_code is ErrorCode.SHEET_COLUMN_NOT_FOUND
    await match_names(manager, get_post(club, "sheet is in"), ann)
    assert stored("SELECT picker_id FROM nights WHERE picker_id") == [(ann.id,)] * 2

    await ann.click(await ann.click(await open_column(ann, club), "Delete it"), "Yes, delete it")

    assert stored(PENDING_COLUMNS_SQL) == [("Bobby",), ("Cat",)]
    assert "**0 ratings**" in await preview_sheet(manager)


async def test_dates_settle_titles_and_the_rest_are_settled_together(manager, stored):
    rows = ["1/2/1990,Cape Fear", "1/3/2020,Sabrina", "1/4/2020,Sleepless in Seatle"]
    rows += ["1/5/2020,Hamlet"]
    text = "When?,Movie,Ann,Bob\n" + "".join(f"{row},8,6\n" for row in rows)
    card = await preview_sheet(manager, text)
    assert "Which way round are the dates?" in card
    card = await manager.choose(card, "Day first: 1/2 is 1 February", nth=1)
    assert "3 titles in doubt" in card

    titles = await manager.click(card, "Settle titles")
    titles = await manager.choose(titles, "Sabrina (1954)")
    titles = await manager.choose(titles, "Leave it out", nth=2)
    titles = await manager.click(titles, "Take the likeliest for the rest")
    await manager.click(await manager.click(titles, "Back to the preview"), "Import")

    assert stored(
        "SELECT title, year, date(slot) FROM nights JOIN films ON films.id = film_id ORDER BY slot"
    ) == [
        ("Cape Fear", 1962, "1990-02-01"),
        ("Sabrina", 1954, "2020-03-01"),
        ("Sleepless in Seattle", 1993, "2020-04-01"),
    ]


async def test_scales_differ_by_tab_and_what_is_no_night_or_member_is_left_out(manager, stored):
    header = ["Date", "Film", "Ann", "Bob", "Snacks"]
    tabs = {
        "2022": [header, ["2022-01-07", "Heat", 5, 4, 1], ["2022-01-14", "No meeting at all"]],
        "2023": [header, ["2023-01-06", "Fargo", 0, 10, 2], ["", "Attended in all", 2, 2]],
        "Ideas": [["Film", "Suggested by", "Date"], ["Alien", "Ann", "2023-03-01"]],
    }
    card = await manager.slash("manage import-sheet", file=("club.xlsx", build_workbook(tabs)))
    card = await manager.choose(await manager.choose(card, "Out of 10"), "Out of 5", nth=1)
    assert "1 row: in a tab that is left out" in card
    card = await manager.choose(
        card, "Leave out: the tab Ideas", "Leave out: the column Snacks", nth=2
    )
    await manager.click(card, "Import")

    verdicts_sql = "SELECT title, average FROM sheet_nights JOIN nights n ON n.id = night_id"
    assert stored(f"{verdicts_sql} JOIN films f ON f.id = film_id") == [
        ("Heat", 4.5),
        ("Fargo", 2.5),
    ]


async def test_a_corrected_row_is_pointed_out_and_not_added_again(manager):
    await import_sheet(manager)
    second_preview = await preview_sheet(manager, SHEET.replace("2023-01-06", "2023-02-06"))
    assert "**0 new nights**" in second_preview
    assert "and change nothing: 1" in second_preview


async def test_the_largest_cards_keep_to_discords_limits(manager):
    names = [f"{'*' * 70}{number}" for number in range(30)]
    rows = "".join(f"2020-01-{day:02},Hamlet,{','.join('7' * 30)}\n" for day in range(1, 21))
    card = await preview_sheet(manager, f"Date,Film,{','.join(names)}\n{rows}")
    titles = await manager.click(card, "Settle titles")
    assert "page 1 of 3" in titles
    card = await manager.click(titles, "Back to the preview")
    assert "page 1 of 4" in await manager.click(card, "Match names")


@pytest.mark.parametrize("when", ["last friday", "24 Oct 2024"])
async def test_a_recorded_night_asks_for_ratings_and_gets_a_verdict(ann, bob, club, when):
    error_reply = await ann.slash("night record", film=FARGO, when="tomorrow")
    assert error_reply.error_code is ErrorCode.TIME_OUT_OF_RANGE
    prompt = await ann.slash("night record", film=FARGO, when=when, picked_by=bob)
    await ann.click(prompt, "Record it")
    error_reply = await ann.slash("night record", film=FARGO, when=when)
    assert error_reply.error_code is ErrorCode.DUPLICATE_FILM
    assert "Rate it" in get_post(club, "How was Fargo").buttons
    assert "sealed" in await bob.rate(FARGO, 4)

    prompt = await ann.slash("night reveal")
    await ann.click(prompt, prompt.buttons[0])

    history = await ann.slash("night history")
    assert f"**{FARGO}** · 4.0★" in history
    assert f"1 rating · picked by <@{bob.id}>" in history
