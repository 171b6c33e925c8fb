"""Restoring a backup neither reverts nor repeats what happened after the backup."""

import pytest

from core.errors import ErrorCode
from core.services.clubs import withdrawals
from core.services.clubs.privacy import PrivacyService
from core.services.operations import backups
from tests.support.steps import (
    ALIEN,
    DAY,
    FARGO,
    HEAT,
    HOUR,
    cast_vote,
    click_film,
    fetch_events,
    get_post,
    open_poll,
    plan_night,
)


@pytest.fixture
def back_up(settings, tmp_path):
    return lambda: backups.back_up_to(settings.database_path, tmp_path / "copy.db")


@pytest.fixture
def restore(env, new_bot, settings, tmp_path):
    """Return a function that stops the bot, restores the backup and starts a new bot."""

    async def restore_and_restart():
        await env.bot.remove_cog("JobRunnerCog")
        await env.bot.remove_cog("MaintenanceCog")
        database, backup_path = settings.database_path, tmp_path / "copy.db"
        backups.restore_backup(database, backup_path)
        await env.restart_bot(await new_bot())

    return restore_and_restart


async def erase_person(person):
    prompt = await person.click(await person.slash("privacy"), "Erase everything")
    await person.click(prompt, "Yes, erase everything")


def read_database_files(settings):
    return b"".join(file.read_bytes() for file in settings.data_dir.glob("*.db*"))


async def test_an_erased_member_stays_erased(ann, bob, back_up, restore, settings, stored):
    await ann.rate(ALIEN, 4, note="a secret remark")
    await bob.rate(ALIEN, 2)
    back_up()
    await erase_person(ann)

    for _ in range(2):
        await restore()
        assert stored("SELECT person_id FROM ratings") == [(bob.id,)]
        byte_patterns = (b"secret remark", ann.id.to_bytes(8), str(ann.id).encode())
        assert [
            pattern for pattern in byte_patterns if pattern in read_database_files(settings)
        ] == []


async def test_someone_who_came_back_before_the_backup_keeps_their_ratings(
    ann, back_up, restore, stored
):
    await ann.rate(ALIEN, 4)
    await erase_person(ann)
    await ann.rate(FARGO, 3)
    back_up()
    await restore()
    assert stored("SELECT stars FROM ratings") == [(3,)]


async def test_leaving_and_ending_sharing_hold(env, club, ann, bob, back_up, restore, stored):
    for person in (ann, bob):
        await person.in_dm.rate(ALIEN, 4)
        await person.enable_full_sharing()
    back_up()
    await PrivacyService(env.bot.resources).leave_club(club.id, ann.id)
    await bob.click(overview := await bob.slash("privacy"), overview.buttons[0])

    await restore()

    assert stored("SELECT person_id, sharing FROM memberships") == [(bob.id, "here")]
    assert stored("SELECT count(*) FROM ratings") == [(2,)]


async def test_withdrawals_hold(club, ann, bob, manager, back_up, restore, stored):
    await ann.rate(ALIEN, 4, note="unrated remark")
    await ann.rate(FARGO, 4, note="dropped remark")
    card_with_note = await ann.rate(FARGO, 3)
    wrong_film_card = await ann.slash("rate", film="brazil", stars=1)
    await bob.add_and_rate("Our Wedding", 2019, 5)
    await bob.slash("nominate", film=HEAT, pitch="withdrawn pitch")
    sheet = b"Date,Film,Ann,Bob\n2023-01-06,Heat,8,6\n2023-01-13,Jaws,10,4\n"
    preview = await manager.slash("manage import-sheet", file=("club.csv", sheet))
    await manager.click(await manager.choose(preview, "Out of 10"), "Import")
    assert "sheet, with 2 ratings" in await ann.click(await ann.slash("privacy"), "Leave this club")
    assert "sheet, with 2 ratings" in await manager.slash("manage remove-member", member=bob)
    invitation = get_post(club, "sheet is in")
    ballot = await cast_vote(ann, await open_poll(club, ann), FARGO)
    night = await plan_night(club, bob, film="Jaws (1975)")
    back_up()

    await click_film(ann, ballot, FARGO)
    await bob.click(night, "Maybe")
    await ann.slash("unrate", film=ALIEN)
    await ann.click(card_with_note, "Drop the note")
    await ann.click(wrong_film_card, "Wrong film?")
    prompt = await ann.click(await ann.click(invitation, "See my column"), "Delete it")
    await ann.click(prompt, prompt.buttons[0])
    await bob.choose(await bob.slash("backlog"), HEAT)
    await manager.remove_film("Our Wedding (2019)")
    await restore()

    assert stored("SELECT person_id, stars FROM visible_ratings") == [(ann.id, 3)]
    assert stored("SELECT text FROM notes UNION SELECT pitch FROM nominations") == []
    assert stored("SELECT * FROM votes") == []
    assert stored("SELECT answer FROM rsvps") == [("maybe",)]
    error_reply = await ann.click(invitation, "See my column")
    assert error_reply.error_code is ErrorCode.SHEET_COLUMN_NOT_FOUND
    assert "Accept" in (await bob.click(invitation, "See my column")).buttons


async def test_a_poll_that_closed_since_is_not_announced_again(
    env, club, ann, back_up, restore, stored
):
    await cast_vote(ann, await open_poll(club, ann, duration="1 hour"), FARGO)
    back_up()
    await env.advance_time(2 * HOUR)
    before = [post.message.id for post in club.posts]
    assert len(before) == 2

    for _ in range(2):
        await restore()
        await env.advance_time(HOUR)
        assert stored("SELECT state FROM polls") == [("closed",)]
        assert [post.message.id for post in club.posts] == before


async def test_a_series_takes_up_its_messages_and_goes_on(env, club, ann, back_up, restore):
    await env.bot.remove_cog("MaintenanceCog")  # Its periodic tasks are slow to simulate.
    await plan_night(club, ann, "every friday 8pm")
    back_up()
    await env.advance_time(6 * DAY)
    before = [post.message.id for post in club.posts], len(await fetch_events(env, club))

    await restore()
    await env.bot.remove_cog("MaintenanceCog")
    await env.advance_time(HOUR)

    assert ([post.message.id for post in club.posts], len(await fetch_events(env, club))) == before
    await env.advance_time(3 * DAY)
    assert len(club.posts) > len(before[0])


async def test_the_button_of_a_lost_poll_does_not_vote_in_a_new_one(club, ann, back_up, restore):
    back_up()
    lost_poll = await open_poll(club, ann)
    await restore()
    new_poll = await open_poll(club, ann)

    assert new_poll.message.id != lost_poll.message.id
    assert not (await ann.click(lost_poll, "Vote")).buttons
    assert (await ann.click(new_poll, "Vote")).buttons


async def test_a_large_file_is_rebuilt_within_the_hour_and_after_a_restart(
    env, ann, restart, stored, monkeypatch
):
    monkeypatch.setattr(withdrawals, "MAX_INLINE_REBUILD_BYTES", 0)
    for trigger_rebuild in (lambda: env.advance_time(HOUR), restart):
        await ann.rate(ALIEN, 4)
        await erase_person(ann)
        [(before,)] = stored("PRAGMA schema_version")  # Every VACUUM increments this.
        await trigger_rebuild()
        assert stored("PRAGMA schema_version") == [(before + 1,)]
