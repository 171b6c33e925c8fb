"""Restoring the data that a followed diary overwrote."""

from core.services.operations import backups
from tests.support.export_files import build_letterboxd_ratings
from tests.support.fact_sources import FactRow, install_facts
from tests.support.steps import ALIEN, BRAZIL, DAY, FARGO, HEAT, HOUR

MARKS_SQL = "SELECT title, kind FROM marks JOIN films ON id = film_id"


async def undo_diary(person, card, label="Not my diary"):
    return await person.click(await person.click(card, label), "Yes, undo it")


async def test_not_my_diary_restores_ratings_and_marks(diary, ann, env, rated, stored):
    await ann.rate(ALIEN, 5, note="mine")
    await ann.slash("watchlist", add=FARGO)
    await env.advance_time(HOUR)
    for number, (film, stars) in enumerate([(ALIEN, 0.5), (FARGO, 1), (HEAT, 1), (BRAZIL, None)]):
        diary.log(number + 1, film, stars)
    prompt = await ann.slash("letterboxd follow", username="ann")
    assert "adds **2 ratings** and replaces **1 rating**" in prompt
    assert rated() == {ALIEN: 5}
    await ann.click(prompt, "Yes, follow it")
    diary.log(1, ALIEN, 1)
    await diary.wait()
    assert rated() == {ALIEN: 1, FARGO: 1, HEAT: 1}
    await ann.rate(HEAT, 4)
    await ann.slash("letterboxd stop")

    undo_reply = await undo_diary(ann, await ann.slash("letterboxd status"))

    assert "1 rating removed, 1 restored" in undo_reply
    assert rated() == {ALIEN: 5, HEAT: 4}
    assert stored(MARKS_SQL) == [("Fargo", "watchlist")]
    assert stored("SELECT text FROM notes") == [("mine",)]
    assert stored("SELECT * FROM diary_entries") == []


async def test_a_former_account_does_not_outrank_the_current_one(diary, ann, site, rated):
    diary.log(1, ALIEN, 0.5, ago=DAY)
    diary.log(2, HEAT, 0.5, ago=DAY)
    site.feeds["stranger"] = site.feeds["ann"]
    await ann.click(await ann.slash("letterboxd follow", username="stranger"), "Yes, follow it")
    await ann.slash("letterboxd stop")
    diary.items.clear()
    diary.log(3, ALIEN, 4, ago=9 * DAY)
    status = await diary.follow()
    assert rated() == {ALIEN: 4, HEAT: 0.5}

    await undo_diary(ann, status, "Undo my earlier diary")
    assert rated() == {ALIEN: 4}
    await undo_diary(ann, await ann.slash("letterboxd status"))
    assert rated() == {}


async def test_undoing_a_diary_and_an_import_leaves_neither(diary, ann, rated):
    data = build_letterboxd_ratings(("Alien", 1979, 4), ("Heat", 1995, 4), day="2025-12-10")
    diary.log(1, ALIEN, 1, ago=40 * DAY)
    await diary.follow()
    import_reply = await ann.click(await ann.slash("import", file=("ratings.csv", data)), "Import")
    diary.log(2, HEAT, 1)
    await diary.wait()
    assert rated() == {ALIEN: 4, HEAT: 1}
    await undo_diary(ann, await ann.slash("letterboxd status"))
    assert rated() == {ALIEN: 4, HEAT: 4}
    await ann.click(import_reply, "Undo")
    assert rated() == {}


async def test_an_undone_diary_stays_undone_after_a_restore(
    diary, ann, env, new_bot, settings, tmp_path, rated
):
    await ann.rate(ALIEN, 5)
    await env.advance_time(HOUR)
    diary.log(1, ALIEN, 0.5)
    diary.log(2, HEAT, 1)
    status = await diary.follow()
    backups.back_up_to(settings.database_path, tmp_path / "backup.db")
    await undo_diary(ann, status)

    for cog in ("DiaryPollingCog", "JobRunnerCog", "MaintenanceCog"):
        await env.bot.remove_cog(cog)
    backups.restore_backup(settings.database_path, tmp_path / "backup.db")
    await env.restart_bot(await new_bot())
    await diary.wait()

    assert rated() == {ALIEN: 5}


async def test_undoing_a_diary_of_a_merged_film_keeps_the_other_rating(diary, ann, settings, rated):
    await install_facts(settings, [])
    await ann.get_suggestions("")
    data = build_letterboxd_ratings(("Harbour Lights", 2024, 5), day="2025-06-01")
    await ann.click(await ann.slash("import", file=("ratings.csv", data)), "Import")
    same_title_film = FactRow(2, "Salt Marsh", 2024, "tt9000002")
    await install_facts(settings, [same_title_film])
    await ann.get_suggestions("")
    diary.log(1, "Salt Marsh (2024)", 1)
    status = await diary.follow()
    await install_facts(settings, [same_title_film._replace(title="Harbour Lights")])
    await ann.get_suggestions("")
    assert rated() == {"Harbour Lights (2024)": 1}

    await undo_diary(ann, status)
    assert rated() == {"Harbour Lights (2024)": 5}


async def test_a_film_in_an_unanswered_question_is_not_recommended(diary, ann):
    label, options = "The Godfather (1972)", {"years": "1972"}
    diary.log(1, "The Godfather (1970)", 4)
    status = await diary.follow()
    assert "Settle 1 title" in str(status.parts)
    assert label not in await ann.slash("recommend", **options)
    await undo_diary(ann, status)
    assert label in await ann.slash("recommend", **options)
