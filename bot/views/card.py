"""`Card` and `Form`, and builders for buttons, select menus, pagination and images."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import discord
from discord import ButtonStyle, ui

from bot.actions.base import Action
from bot.views.text import escape_markdown, truncate_text
from core.errors import ErrorCode, MatineeError
from core.models.paging import PagePosition

GOLD = 0xE8B339
RED = 0xD9534F
GREY = 0x80848E

MAX_CHOICES = 25
"""Discord's maximum number of select menu options and of autocomplete suggestions."""

Component = ui.Item[Any]


class Attachment(discord.File):
    """An in-memory file. Passed to `Card` as a part, it is displayed as a download."""

    def __init__(self, name: str, data: bytes) -> None:
        super().__init__(io.BytesIO(data), name)


Part = str | Component | Attachment | None

_MAX_BUTTONS_PER_ROW = 5
_MAX_ALT_TEXT_LENGTH = 1024


class Card(ui.LayoutView):
    """A Discord message that lays out text and components in one container.

    Parts that are None or empty are omitted. `ping` lists the ids of the users to notify.
    """

    def __init__(
        self,
        *parts: Part,
        files: Sequence[discord.File] = (),
        ping: Iterable[int] = (),
        colour: int = GOLD,
    ) -> None:
        super().__init__(timeout=None)
        self.container = ui.Container[Card](*_iter_spaced_components(parts), accent_colour=colour)
        self.add_item(self.container)
        self.files = [*files, *(part for part in parts if isinstance(part, Attachment))]
        self.pings = discord.AllowedMentions(
            everyone=False, roles=False, replied_user=False, users=[*map(discord.Object, ping)]
        )
        # Stop the view so that discord.py does not store it. `Router` dispatches by custom id.
        self.stop()

    def add_warning(self, text: str) -> None:
        self.container.add_item(ui.TextDisplay(f"**{text}**"))

    def add_role_mention(self, role_id: int) -> None:
        """Append a mention that notifies `role_id`. Role mentions in other text notify nobody."""
        self.add_item(ui.TextDisplay(f"<@&{role_id}>"))
        self.pings.roles = [discord.Object(role_id)]

    def add_button(self, new_button: Component) -> None:
        """Append `new_button` to the final button row if it has room, or else in a new row."""
        last_child = self.container.children[-1]
        if (
            isinstance(last_child, ui.ActionRow)
            and isinstance(last_child.children[0], ui.Button)
            and len(last_child.children) < _MAX_BUTTONS_PER_ROW
        ):
            last_child.add_item(new_button)
        else:
            self.container.add_item(ui.ActionRow(new_button))


def _iter_spaced_components(parts: Iterable[Part]) -> Iterator[Component]:
    """Yield a component per part, with a spacer between texts unless the second is subtext."""
    follows_text = False
    for part in filter(None, parts):
        if follows_text and isinstance(part, str) and not part.startswith("-# "):
            yield ui.Separator(visible=False)
        if isinstance(part, str):
            yield ui.TextDisplay(part)
        else:
            yield ui.File(part) if isinstance(part, Attachment) else part
        follows_text = isinstance(part, str)


class Form(ui.Modal):
    """A Discord modal whose submission is routed to the handler of `action`."""

    def __init__(self, title: str, action: Action, *fields: Component) -> None:
        super().__init__(title=title, custom_id=action.encode())
        for field in fields:
            self.add_item(field)
        self.stop()


class MarkdownError(MatineeError):
    """An error whose message is not escaped, so mentions render. It must contain no user input."""

    def __init__(self, message: str) -> None:
        super().__init__(message, ErrorCode.BOT_PERMISSION_MISSING)


def build_notice_card(text: str) -> Card:
    return Card(text)


def build_error_card(text: str) -> Card:
    return Card(escape_markdown(text, 1500), colour=RED)


def build_button(
    label: str, action: Action, style: ButtonStyle = ButtonStyle.secondary, *, enabled: bool = True
) -> Component:
    return ui.Button(style=style, label=label, custom_id=action.encode(), disabled=not enabled)


def build_link_button(label: str, url: str) -> Component:
    return ui.Button(label=label, url=url)


def build_row(*items: Component | None) -> Component | None:
    """Return an action row of the `items` that are not None, or None if there are none."""
    return ui.ActionRow(*filter(None, items)) if any(items) else None


def build_menu(
    placeholder: str, action: Action, options: dict[str, str], selected_value: str | None = None
) -> Component | None:
    """Return a single-choice select menu, or None if `options` (labels by value) is empty."""
    choices = [
        discord.SelectOption(label=label, value=value, default=value == selected_value)
        for value, label in options.items()
    ]
    select = ui.Select[Any](custom_id=action.encode(), placeholder=placeholder, options=choices)
    return build_row(select) if choices else None


def build_page_buttons(action: Any, position: PagePosition) -> list[Component]:
    """Return Back and Next buttons that set `action.page`, or [] if there is only one page."""
    if position.page_count == 1:
        return []
    page_index = position.index
    return [
        build_button("Back", replace(action, page=page_index - 1), enabled=page_index > 0),
        build_button(
            "Next",
            replace(action, page=page_index + 1),
            enabled=page_index + 1 < position.page_count,
        ),
    ]


def format_page_position(position: PagePosition) -> str:
    return f"page {position.index + 1} of {position.page_count}" if position.page_count > 1 else ""


def build_share_button(action: Any, *, in_club: bool) -> Component | None:
    """Return a Share button that reruns `action` publicly with `shared=True`.

    Return None outside a club or if `action.shared` is already True.
    """
    if action.shared or not in_club:
        return None
    return build_button("Share", replace(action, shared=True))


def build_image(
    png: bytes, description: str, name: str = "chart.png"
) -> tuple[ui.MediaGallery[Any], discord.File]:
    """Return the component that displays `png`, and the file to pass in the card's `files`."""
    file = Attachment(name, png)
    return ui.MediaGallery(
        discord.MediaGalleryItem(file, description=truncate_text(description, _MAX_ALT_TEXT_LENGTH))
    ), file
