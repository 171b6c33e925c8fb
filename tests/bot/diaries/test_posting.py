"""Posting diary entries to a club's channel, and including them in reveals."""

import re
import sqlite3
from contextlib import closing

from core.storage.engine import backup_files
from tests.support.steps import (
    ALIEN,
    BRAZIL,
    DAY,
    FARGO,
    HEAT,
    HOUR,
    advance_to,
    find_posts,
    get_post,
    make_timestamp,
    plan_night,
    record_past_night,
)

SPOILER_REVIEW = (
    "<p><em>This review may contain spoilers.</em></p><p>It || was <b>@everyone</b></p>"
)


async def test_a_burst_is_one_message_and_the_first_fetch_none(diary, club, manager, bob, rated):
    diary.log(1, ALIEN, 4, ago=DAY)
    await diary.follow_and_post(manager, club)
    await diary.wait()
    assert club.posts == []

    diary.log(2, HEAT, 3.5, SPOILER_REVIEW, link="https://example.org/ann/film/heat/")
    diary.log(3, "Our Wedding (2025)", 5)
    await diary.wait()
    diary.log(2, HEAT, 4, SPOILER_REVIEW)
    await diary.wait()
    [card] = club.posts
    assert "**Ann** logged 2 films on Letterboxd, as ann" in card
    assert re.search(r"Heat \(1995\)\n★★★★ · Predicted \d\.\d★", card.text)
    assert "||It \\|\\| was @\u200beveryone||" in card
    assert {part["url"] for part in card.parts if "url" in part} == {"https://letterboxd.com/ann/"}
    assert (await bob.click(card, "Rate it too")).result.modal


async def test_nothing_is_posted_without_a_yes(diary, club, manager, ann):
    await diary.follow_and_post(manager, club)
    await ann.click(await ann.slash("letterboxd status"), "Stop posting here")
    diary.log(1, HEAT, 3)
    await diary.wait()
    assert club.posts == []


async def test_an_entry_for_a_nights_film_is_sealed_and_counts(
    diary, club, manager, ann, bob, env, stored
):
    await diary.follow_and_post(manager, club)
    await ann.enable_full_sharing()
    card = await plan_night(club, manager, "today 2pm", film=FARGO, length="1 hour")
    await bob.enable_full_sharing()
    for person in (ann, bob):
        await person.click(card, "I'm coming")
    diary.site.feeds["bob"] = diary.site.feeds["ann"]
    await bob.click(await bob.slash("letterboxd follow", username="bob"), "Yes, follow it")
    await advance_to(env, make_timestamp(1, 14) + HOUR + 60)
    diary.log(1, FARGO, 4.5)
    diary.log(2, BRAZIL, 2)
    await diary.wait()
    assert "Fargo" not in get_post(club, "on Letterboxd")
    assert stored("SELECT stars FROM visible_ratings") == [(2,)]

    diary.log(1, FARGO, 1.5)
    diary.site.feeds["bob"] = diary.site.feeds["ann"]
    diary.log(1, FARGO, 4.5)
    prompt = await manager.slash("night reveal")
    await manager.click(prompt, prompt.buttons[0])
    assert len(stored("SELECT * FROM reveals")) == 2
    assert "Fargo" in find_posts(club, "on Letterboxd")[1]


async def test_an_entry_counts_for_a_night_that_is_recorded_later(diary, ann, bob, env):
    await diary.follow()
    await ann.enable_full_sharing()
    await advance_to(env, make_timestamp(1, 22))
    diary.log(1, FARGO, 4.5)
    await diary.wait()
    await record_past_night(bob, FARGO, "today", {bob: 2.5})
    assert "3.5★\n-# <t:1767268800:D> · 2 ratings" in await bob.slash("night history")


async def test_a_post_that_waits_for_a_reveal_follows_its_entry(diary, club, manager, ann, env):
    await diary.follow_and_post(manager, club)
    for film in (FARGO, HEAT):
        await plan_night(club, manager, "in 5 minutes", film=film, length="1h", reveal_after="1h")
    await env.advance_time(600)
    diary.log(1, FARGO, 1)
    diary.log(2, HEAT, 1)
    await diary.wait()
    diary.log(1, FARGO, 4.5)
    await ann.slash("unrate", film=HEAT)
    await diary.wait()
    await env.advance_time(2 * HOUR)
    assert "Fargo (1996)\n★★★★½" in get_post(club, "on Letterboxd")


async def test_an_entry_deleted_before_the_reveal_is_not_posted(diary, club, manager, env):
    await diary.follow_and_post(manager, club)
    await plan_night(club, manager, "in 5 minutes", film=FARGO, length="10 minutes")
    await env.advance_time(600)
    diary.log(1, FARGO, 1, "<p>Regretted.</p>")
    await diary.wait()
    diary.items.clear()
    diary.publish()
    prompt = await manager.slash("night reveal")
    await manager.click(prompt, prompt.buttons[0])
    await diary.wait()
    assert find_posts(club, "on Letterboxd") == []


async def test_a_sent_post_follows_edits_and_deletion(diary, club, manager):
    await diary.follow_and_post(manager, club)
    diary.log(1, HEAT, 3, "<p>He dies.</p>")
    await diary.wait()
    assert "> He dies." in get_post(club, "Heat")
    diary.log(1, HEAT, 3, "<p>This review may contain spoilers.</p><p>He dies.</p>")
    await diary.wait()
    assert "||He dies.||" in get_post(club, "Heat")
    diary.items.clear()
    diary.publish()
    await diary.wait()
    assert [card.text for card in club.posts] == ["-# This diary entry was removed."]


async def test_an_account_that_two_members_follow_is_not_posted(diary, club, manager, ann, bob):
    await manager.slash("settings", diary_channel=club.channel)
    await diary.follow()
    status = await bob.click(await bob.slash("letterboxd follow", username="Ann"), "Yes, follow it")
    assert "Another member here follows" in await bob.click(status, "Post my entries")
    diary.log(1, HEAT, 3)
    await diary.wait()
    assert club.posts == []

    await ann.slash("letterboxd stop")
    diary.log(2, FARGO, 3)
    await diary.wait()
    [card] = club.posts
    assert "**Bob** logged 1 film on Letterboxd, as ann" in card


async def test_a_restored_backup_repeats_no_post_and_undoes_no_stop(
    diary, club, manager, ann, env, new_bot, settings, tmp_path, rated
):
    async def restore_backup():
        await env.bot.remove_cog("DiaryPollingCog")
        await env.bot.remove_cog("JobRunnerCog")
        with (
            closing(sqlite3.connect(tmp_path / "backup.db")) as backup,
            closing(sqlite3.connect(settings.database_path)) as live_database,
        ):
            backup.backup(live_database)
        await env.restart_bot(await new_bot())

    await diary.follow_and_post(manager, club)
    backup_files.copy_database(settings.database_path, tmp_path / "backup.db")
    diary.log(1, HEAT, 3)
    await diary.wait()
    await restore_backup()
    await diary.wait()
    assert len(club.posts) == 1
    assert rated() == {HEAT: 3}
    await ann.slash("unrate", film=HEAT)
    await restore_backup()
    await diary.wait()
    assert rated() == {}
    await ann.slash("letterboxd stop")
    await restore_backup()
    assert "I follow no diary" in await ann.slash("letterboxd status")
