"""Bar charts as card parts, rendered in a worker thread to keep the event loop responsive."""

import asyncio
from typing import NamedTuple

import discord

from bot.views.bar_chart import Bar, Panel, assign_label_placeholders, draw_panels
from bot.views.card import Part, build_image
from bot.views.text import escape_markdown, format_subtext, join_with_dots

__all__ = ["Bar", "Chart", "Panel", "render_chart"]


class Chart(NamedTuple):
    """The parts and files that add a chart to a card. `Chart()` is an empty placeholder."""

    parts: tuple[Part, ...] = ()
    files: tuple[discord.File, ...] = ()


async def render_chart(panels: list[Panel]) -> Chart:
    """Render `panels` as an image, with a legend for any labels drawn as placeholders."""
    bars = [*panel.bars for panel in panels]
    placeholders = await asyncio.to_thread(assign_label_placeholders, [bar.label for bar in bars])
    png = await asyncio.to_thread(draw_panels, panels, placeholders)
    image, file = build_image(png, ", ".join(f"{bar.label} {bar.caption}" for bar in bars))
    legend = join_with_dots(
        *(
            f"{placeholder} {escape_markdown(label, 50)}"
            for label, placeholder in placeholders.items()
        )
    )
    return Chart((image, format_subtext(legend)), (file,))
