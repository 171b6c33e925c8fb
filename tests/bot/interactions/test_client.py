"""Behaviour shared by all commands: response deadlines, errors, limits and text escaping."""

import asyncio
import re

import pytest
from discord import ui
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.actions.predictions import ShowMoreRecommendations
from bot.interactions import routing
from bot.views.card import Card, build_row
from bot.views.text import escape_markdown, truncate_text
from core.errors import ErrorCode, MatineeError
from core.recommend.methods import Method
from core.recommend.ranking.member_ranking import Filters, RankingMode
from core.services.predictions.recommendations import RecommendationQuery, RecommendationService
from tests.support.discord_rules import count_utf16_units

MATRIX = "The Matrix (1999)"
DEFERRED_MESSAGE, DEFERRED_UPDATE = 5, 6
MARKUP_INJECTION_TEXT = "@everyone <@1> [x](https://e.com) $\\frac{ *_~`| 🎬 "


def list_sync_requests(env):
    return [r for r in env.http_requests if r.method == "PUT" and r.path.endswith("/commands")]


async def test_commands_are_synced_only_when_they_change(env, restart, monkeypatch):
    await restart()
    assert len(list_sync_requests(env)) == 1
    monkeypatch.setattr(type(env.bot.get_cog("HelpCog")).help, "description", "Reworded")
    await restart()
    assert len(list_sync_requests(env)) == 2


async def test_no_privileged_intent_and_no_view_is_kept(env, ann):
    assert not {"members", "presences", "message_content"} & {
        k for k, is_enabled in env.bot.intents if is_enabled
    }
    await ann.click(await ann.rate(MATRIX, 4), "Rate it too")
    store = env.bot._connection._view_store
    assert (store._views, store._modals) == ({}, {})


async def test_a_bug_is_logged_and_answered_privately(env, ann, monkeypatch, expected_errors):
    card = await ann.slash("recommend")

    async def raise_internal_error(*_):
        raise RuntimeError("internal detail")

    monkeypatch.setattr(RecommendationService, "get_page", raise_internal_error)
    expected_errors += ["/recommend failed", "more failed"]
    for reply in (await ann.slash("recommend"), await ann.click(card, "More")):
        assert reply.private
        assert "Something went wrong" in reply
        assert "internal detail" not in reply


async def test_slow_answers_are_acknowledged_first_and_keep_their_audience(
    env, club, ann, monkeypatch
):
    contexts = env.bot.resources.contexts
    get_context = contexts.get_context

    async def get_context_slowly(requester):
        await asyncio.sleep(0.02)
        return await get_context(requester)

    monkeypatch.setattr(contexts, "get_context", get_context_slowly)
    monkeypatch.setattr(routing, "DEFER_AFTER_SECONDS", 0.001)

    placeholder = await ann.slash("rate", film=MATRIX, stars=4)
    card = await ann.slash("recommend")
    before = card.text
    await ann.click(card, "More")
    error_reply = await ann.slash("unrate", film="Fargo (1996)")

    callbacks = [r.json["type"] for r in env.http_requests if r.path.endswith("/callback")]
    assert callbacks == [DEFERRED_MESSAGE, DEFERRED_MESSAGE, DEFERRED_UPDATE, DEFERRED_MESSAGE]
    assert ["rated it" in post for post in club.posts] == [True]
    # A follow-up would be shown as a reply to a message that others cannot load.
    assert (placeholder.message.content, placeholder.followups) == ("Posted in the channel.", [])
    assert card.private
    assert card.text != before
    assert error_reply.error_code is ErrorCode.NOT_RATED
    assert error_reply.private


async def test_the_longest_texts_fit_everywhere(club, bob):
    ann = club.join(MARKUP_INJECTION_TEXT[:32])
    for number in range(11):
        title = f"{number} {MARKUP_INJECTION_TEXT * 5}"[:200].strip()
        await ann.add_and_rate(title, 2020, 5)
        choice_value = next(iter((await ann.get_suggestions(title)).values()))
        await ann.rate(choice_value, 5, note="*" * 500)
        await bob.slash("watchlist", add=choice_value)
    await bob.rate(choice_value, 1, note="🎬" * 500)

    for name, options in [
        ("ratings", {"member": ann}),
        ("top", {}),
        ("film", {"film": choice_value}),
        ("predict", {"film": choice_value, "member": ann}),
        ("bias", {"film": choice_value}),
        ("recommend", {"mode": "club", "like": choice_value}),
        ("compare", {"member": ann}),
        ("film", {"film": MARKUP_INJECTION_TEXT * 5}),
    ]:
        text = (await bob.slash(name, **options)).text
        assert "everyone" in text
        assert not re.search(r"@everyone|<@1>|https://e", text)


@given(
    st.lists(st.sampled_from([*"ab1 .\\*_~`|<>[]()#-+:/!\n", "https://", ".com"]), max_size=30).map(
        "".join
    )
)
def test_escaped_text_renders_as_it_was_typed(text):
    tokens = MarkdownIt("gfm-like").parse(escape_markdown(text, 1000))
    assert {token.type for token in tokens} <= {"paragraph_open", "inline", "paragraph_close"}
    inline = [child for token in tokens for child in token.children or []]
    assert {child.type for child in inline} <= {"text"}
    assert "".join(child.content for child in inline) == " ".join(text.split())


@given(st.text(), st.integers(5, 60))
def test_text_is_cut_to_its_limit(text, limit):
    assert count_utf16_units(truncate_text(text, limit)) <= limit
    assert count_utf16_units(escape_markdown(text, limit)) <= limit


@pytest.mark.parametrize(
    ("film_id", "method"), [(1_999_999_999, Method.TASTE), (0, Method.MEAN_OF_MEANS)]
)
def test_the_longest_button_id_fits_and_comes_back_the_same(film_id, method):
    filters = Filters(1 << 17, 1 << 16, 1990, 2020, 4.25, "abcdef", 999)
    # Only the taste method accepts a `film_id` to find similar films for.
    action = ShowMoreRecommendations(
        film_id, RecommendationQuery(method, RankingMode.HIDDEN_GEMS, filters), 39, False, 10**6
    )
    assert len(action.encode()) <= 100
    assert ShowMoreRecommendations.decode(action.encode()) == action


@pytest.mark.parametrize(
    "custom_id", ["gone[1]", "more[", 'more["x"]', "more{}", "more[1,2,3,4,5]"]
)
async def test_a_button_of_another_version_says_so(env, club, ann, custom_id):
    card = Card(build_row(ui.Button(label="Old", custom_id=custom_id)))
    await env.bot.get_partial_messageable(club.channel.id).send(view=card)
    assert (await ann.click(club.posts[0], "Old")).error_code is ErrorCode.STALE_INTERACTION


@pytest.mark.parametrize("half", ["\\ud800", "\ud800"], ids=["escaped", "raw"])
async def test_an_id_with_half_an_emoji_is_refused(env, half):
    with pytest.raises(MatineeError) as exc_info:
        env.bot.router.decode_action(f'rate[1,4.0,"{half}"]')
    assert exc_info.value.code is ErrorCode.STALE_INTERACTION


async def test_club_commands_are_not_offered_in_direct_messages(env):
    [sync_request] = [
        r for r in env.http_requests if r.method == "PUT" and r.path.endswith("/commands")
    ]
    contexts = {command["name"]: command["contexts"] for command in sync_request.json}
    club_commands = {
        "backlog",
        "compare",
        "manage",
        "night",
        "nominate",
        "poll",
        "settings",
        "stats",
        "together",
        "top",
    }
    assert contexts == {
        name: [0] if name in club_commands else [0, 1] for name in {*contexts, *club_commands}
    }
