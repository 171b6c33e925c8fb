import pytest
from discord import PermissionOverwrite

from core.errors import ErrorCode
from tests.support.actors import Person
from tests.support.steps import (
    FARGO,
    THREE_FILMS,
    close_poll,
    list_card_films,
    open_poll,
    plan_night,
)


async def test_poll_defaults_are_used_and_can_be_overridden(ann, manager):
    await manager.slash("settings", voting="ranked", duration="2 days", size=3)
    await manager.slash("settings", hide_counts=True)
    draft = await ann.slash("poll create")
    assert len(list_card_films(draft)) == 3
    assert "Ranked · 2 days · hidden counts" in draft
    draft = await ann.slash("poll create", voting="single", duration="1h30", hide_counts=False)
    assert "One choice · 1 hour 30 minutes · live counts" in draft


async def test_a_time_zone_is_suggested_checked_and_used(ann, manager):
    assert [*(await manager.get_suggestions("new york", "settings", "time_zone")).values()] == [
        "America/New_York"
    ]
    for invalid_zone in ("Mars", "America", "../etc"):
        assert "does not name one time zone" in await manager.slash(
            "settings", time_zone=invalid_zone
        )
    for zone_text, zone in {"MST": "America/Denver", "uk": "Europe/London"}.items():
        assert zone in await manager.slash("settings", time_zone=zone_text)
    await manager.slash("settings", time_zone="new york")
    assert "Wednesday 31 December 2025, 20:00" in await ann.slash("night plan", when="8pm")


async def test_a_new_time_zone_names_the_series_that_keep_the_old_one(club, ann, manager):
    await plan_night(club, ann, "saturday 8pm")
    await plan_night(club, ann, "every friday 8pm")
    assert "1 series of nights keeps UTC" in await manager.slash("settings", time_zone="new york")
    assert "series" not in await manager.slash("settings", size=3)
    assert "series" not in await manager.slash("settings", time_zone="UTC")


async def test_a_time_zone_is_taken_by_any_of_its_names(manager):
    for zone, names in {
        "Asia/Kolkata": ("India", "Mumbai", "chennai", "Bangalore", "Asia/Calcutta", "GMT+5:30"),
        "Europe/Berlin": ("Germany", "München", "Berlin time", "CEST"),
        "America/Los\\_Angeles": ("Seattle", "PST"),
        "America/New\\_York": ("US/Eastern", "Eastern Time"),
        "America/Vancouver": ("Vancouver",),
        "Europe/Kyiv": ("Kiev",),
        "Europe/Moscow": ("St Petersburg",),
        "UTC+2 (02:00)": ("UTC+2", "+02:00", "Etc/GMT-2"),
        "UTC-5 (19:00)": ("utc -5",),
    }.items():
        for name in names:
            assert f"**Time zone:** {zone}" in await manager.slash("settings", time_zone=name)


@pytest.mark.parametrize(
    ("typed", "meanings"),
    [
        ("IST", {"Asia/Kolkata", "Asia/Jerusalem", "Europe/Dublin"}),
        ("AST", {"America/Halifax", "America/Santo_Domingo"}),
        ("Spain", {"Europe/Madrid", "Atlantic/Canary"}),
        ("Istanb", {"Europe/Istanbul"}),
    ],
)
async def test_an_unclear_time_zone_is_asked_about(manager, typed, meanings):
    prompt = await manager.slash("settings", time_zone=typed)
    [options] = [part["options"] for part in prompt.parts if "options" in part]
    assert {option["value"] for option in options} == meanings
    assert {*(await manager.get_suggestions(typed, "settings", "time_zone")).values()} == meanings
    assert "**Time zone:** UTC" in await manager.slash("settings")
    assert options[0]["value"].partition("_")[0] in await manager.choose(
        prompt, options[0]["label"]
    )


async def test_other_settings_are_saved_while_the_time_zone_is_asked_about(manager):
    reply = await manager.slash("settings", time_zone="IST", size=3)
    assert "3 films" in reply
    assert "Which do you mean?" in reply.followups[0]


async def test_film_asks_about_the_clubs_region(env, ann, manager, monkeypatch):
    requested_regions = []

    async def fetch_details(film, region):
        requested_regions.append(region)

    monkeypatch.setattr(env.bot.resources.lookups, "fetch_details", fetch_details)
    assert "**Region:** DE" in await manager.slash("settings", region="germany")
    await ann.slash("film", film=FARGO)
    await ann.in_dm.slash("film", film=FARGO)
    assert requested_regions == ["DE", "US"]


async def test_polls_go_to_the_clubs_channel(env, club, ann, manager):
    cinema = club.guild.create_text_channel("cinema")
    settings = await manager.slash("settings", channel=cinema)
    await ann.click(await ann.slash("poll create", films=THREE_FILMS), "Open the poll")
    assert (len(cinema.history()), club.posts) == (1, [])
    await manager.click(settings, "Post in any channel")
    assert "What shall we watch?" in await open_poll(club, ann)


async def test_a_channel_that_the_bot_cannot_post_in_is_refused(club, manager):
    overwrites = {club.guild.default_role: PermissionOverwrite(send_messages=False)}
    rules = club.guild.create_text_channel("rules", overwrites=overwrites)
    assert f"cannot post in <#{rules.id}>" in await manager.slash("settings", channel=rules)


async def test_the_organiser_role_starts_and_manages_polls(env, club, ann, manager):
    await open_poll(club, ann)
    role = club.guild.create_role("Hosts")
    host = Person(club.guild.add_member(env.create_user("Host"), roles=[role]), club.channel)
    await manager.slash("settings", organiser_role=role)
    assert (await ann.slash("poll create")).error_code is ErrorCode.PERMISSION_DENIED
    assert (await ann.slash("night plan", when="8pm")).error_code is ErrorCode.PERMISSION_DENIED
    assert "Closed" in await close_poll(host)
    assert "Open the poll" in (await host.slash("poll create")).buttons


async def test_a_draft_cannot_be_opened_without_the_organiser_role(club, ann, manager):
    draft = await ann.slash("poll create")
    await manager.slash("settings", organiser_role=club.guild.create_role("Hosts"))
    assert (await ann.click(draft, "Open the poll")).error_code is ErrorCode.PERMISSION_DENIED
    assert club.posts == []
