"""Shared steps and assertion helpers for the tests of polls and nights."""

import re
from datetime import UTC, datetime

MINUTE, HOUR, DAY = 60, 3600, 86400
ALIEN, BRAZIL, FARGO, HEAT = "Alien (1979)", "Brazil (1985)", "Fargo (1996)", "Heat (1995)"
THREE_FILMS = f"{ALIEN}, {BRAZIL}, {FARGO}"


def make_timestamp(day, hour, month=1):
    return int(datetime(2026, month, day, hour, tzinfo=UTC).timestamp())


async def advance_to(env, timestamp):
    await env.advance_time(timestamp - env.now().timestamp())


async def fetch_events(env, club):
    return await env.bot.get_guild(club.id).fetch_scheduled_events()


def find_posts(club, text):
    return [post for post in club.posts if text in post]


def get_post(club, text):
    """Return the public message that contains `text`. There must be exactly one."""
    [matching_post] = find_posts(club, text)
    return matching_post


def list_card_films(card):
    return re.findall(r"^\*\*(.+? \(\d{4}\))\*\*", card.text, re.MULTILINE)


async def click_film(person, ballot, film):
    [label] = [label for label in ballot.buttons if film in label]
    return await person.click(ballot, label)


async def open_poll(club, creator, films=THREE_FILMS, **options):
    options = {"films": films, **options} if films else options
    await creator.click(await creator.slash("poll create", **options), "Open the poll")
    return club.posts[-1]


async def close_poll(person, **options):
    return await person.click(await person.slash("poll close", **options), "Yes, close it")


async def cast_vote(person, poll, *films):
    ballot = await person.click(poll, "Vote")
    for film in films:
        ballot = await click_film(person, ballot, film)
    return ballot


async def plan_night(club, organiser, when="friday 8pm", **options):
    """Plan a night and return its card.

    simcord's clock starts on Thursday 1 January 2026 at 00:00 UTC.
    """
    await organiser.click(await organiser.slash("night plan", when=when, **options), "Plan it")
    return find_posts(club, "Coming (1)")[-1]


def find_requests(env, method, path):
    return [r for r in env.http_requests if r.method == method and re.fullmatch(path, r.path)]


def get_mentioned_user_ids(env):
    """Return the ids of the users that the last channel message was allowed to mention."""
    mentions = find_requests(env, "POST", r"/channels/\d+/messages")[-1].json["allowed_mentions"]
    return {int(user_id) for user_id in mentions.get("users", [])}


def list_mentioned_roles(env):
    """Return the allowed role mentions of each message that has any."""
    bodies = (r.json.get("data") or r.json for r in env.http_requests if isinstance(r.json, dict))
    return [
        roles for body in bodies if (roles := (body.get("allowed_mentions") or {}).get("roles"))
    ]


async def record_past_night(organiser, film, when, ratings, picked_by=None):
    """Record, rate and reveal a past night. `ratings` maps each `Person` to their stars."""
    options = {"picked_by": picked_by} if picked_by else {}
    prompt = await organiser.slash("night record", film=film, when=when, **options)
    await organiser.click(prompt, "Record it")
    for person, stars in ratings.items():
        await person.rate(film, stars)
    await organiser.click(await organiser.slash("night reveal"), "Yes, reveal")
