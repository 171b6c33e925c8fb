"""The warning sent to an organiser when their polls' and nights' channel is inaccessible."""

from discord import ButtonStyle

from bot.actions.clubs import MovePostsHere
from bot.views import formatters
from bot.views.card import RED, Card, build_button, build_row
from bot.views.text import join_lines
from core.models.channels import ChannelSubject
from core.models.nights import Night

MAX_LISTED_POSTS = 10


def build_lost_channel_card(channel_id: int, affected_posts: list[ChannelSubject]) -> Card:
    names = (
        formatters.format_night_with_time(post)
        if isinstance(post, Night)
        else formatters.format_poll_title(post)
        for post in affected_posts[:MAX_LISTED_POSTS]
    )
    return Card(
        join_lines(
            f"### I cannot post in <#{channel_id}>",
            "That channel is gone or closed to me, so nobody hears of:",
            *(f"- {name}" for name in names),
        ),
        "Post here instead, or have a manager choose a channel in `/settings`.",
        build_row(build_button("Post here", MovePostsHere(channel_id), ButtonStyle.primary)),
        colour=RED,
    )
