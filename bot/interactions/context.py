"""`InteractionContext`: the requester, the input and the response methods of one interaction."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from http import HTTPStatus
from typing import Any, Protocol, cast

import discord
from discord import InteractionType

from bot.actions.base import Action, parse_tag
from bot.interactions.tracking import InteractionTracker
from bot.views.card import Card, Form
from core.errors import ErrorCode, MatineeError
from core.models.people import NO_CLUB
from core.models.requester import Requester
from core.runtime.container import Resources

ALREADY_ACKNOWLEDGED = 40060


class ActionRunner(Protocol):
    def decode_action(self, custom_id: str) -> Action: ...
    async def run_action(self, ctx: InteractionContext, action: Action) -> None: ...


class Client(Protocol):
    """The part of `bot.client.Matinee` used here. Importing that class would be circular."""

    resources: Resources
    router: ActionRunner
    tracker: InteractionTracker

    def is_closed(self) -> bool: ...


class InteractionContext:
    """A wrapper around one interaction, analogous to `commands.Context` for a message.

    `send`, `update` and `show` behave the same whether or not the interaction has been deferred.
    """

    def __init__(self, interaction: discord.Interaction) -> None:
        self.interaction = interaction
        self.bot = cast(Client, interaction.client)
        self.resources = self.bot.resources
        user, scope_id = interaction.user, interaction.guild_id or NO_CLUB
        roles = user.roles if isinstance(user, discord.Member) else []
        self.requester = Requester(
            user.id,
            user.display_name,
            scope_id,
            is_manager=scope_id != NO_CLUB and interaction.permissions.manage_guild,
            role_ids=frozenset(role.id for role in roles if role),
        )
        self.answered = asyncio.Event()
        """Set before the response is sent, so Discord's latency does not block the next request."""
        self.before_send_hook: Callable[[Card, bool], Awaitable[None]] | None = None
        """A one-shot callback, called with `(card, is_public)` before the next card is sent."""
        self._response_lock = asyncio.Lock()
        self._is_acknowledged = False
        self._has_placeholder = False
        """Whether Discord shows its "is thinking…" placeholder, which a response must replace."""

    def require_manager(self) -> None:
        """Raise `MatineeError` unless the requester has the Manage Server permission."""
        if not self.requester.is_manager:
            raise MatineeError(
                "That needs the Manage Server permission.", ErrorCode.PERMISSION_DENIED
            )

    @property
    def is_on_private_card(self) -> bool:
        """Whether the interaction came from a component of an ephemeral message."""
        message = self.interaction.message
        return message is not None and message.flags.ephemeral

    @property
    def selected_values(self) -> list[str]:
        """The values chosen in a select menu."""
        return cast(list[str], self._data.get("values", []))

    @property
    def form_values(self) -> dict[str, str]:
        """The values submitted in a form (modal), keyed by each field's custom id."""
        return dict(_iter_form_values(self._data.get("components", [])))

    def list_card_actions[A: Action](self, action_type: type[A]) -> list[A]:
        """Return the actions of `action_type` on the interaction's message, in component order."""
        components = self.interaction.message.components if self.interaction.message else []
        ids = (
            identifier
            for identifier in _iter_custom_ids(components)
            if parse_tag(identifier) == action_type.tag
        )
        return [*map(action_type.decode, ids)]

    def find_card_action[A: Action](self, action_type: type[A]) -> A | None:
        return next(iter(self.list_card_actions(action_type)), None)

    async def defer(self) -> None:
        """Call `InteractionResponse.defer`, unless the interaction is already acknowledged."""
        async with self._response_lock:
            if not self._is_acknowledged:
                # Defer ephemerally: visibility cannot change later, and an error must be private.
                self._has_placeholder = self.interaction.message is None
                response = self.interaction.response
                await self._send_initial_response(
                    response.defer(ephemeral=True, thinking=self._has_placeholder)
                )

    async def send(self, card: Card, *, public: bool = False) -> int | None:
        """Send `card` as a new message, which is ephemeral unless `public` is True.

        Return the message id, or None if Discord reports the interaction as already acknowledged.
        """
        await self._run_before_send_hook(card, public)
        self.answered.set()
        interaction, private = self.interaction, not public
        async with self._response_lock:
            if not self._is_acknowledged:
                response = await self._send_initial_response(
                    interaction.response.send_message(
                        view=card, files=card.files, ephemeral=private, allowed_mentions=card.pings
                    )
                )
                return response.message_id if response else None
            has_placeholder, self._has_placeholder = self._has_placeholder, False
            if has_placeholder and private:
                message = await interaction.edit_original_response(
                    view=card, attachments=card.files
                )
                return message.id
            if has_placeholder:
                return await self._post_in_channel(card)
            return await self._send_followup(card, private=private)

    async def _post_in_channel(self, card: Card) -> int:
        """Post `card` publicly after an ephemeral deferral, and return the message id.

        Discord shows a follow-up as a reply to the placeholder, which other members cannot load.
        A standalone channel message is therefore tried first, with a follow-up as the fallback.
        """
        message_id = await self._try_to_post(card)
        if message_id is None:
            # Unless the placeholder is edited first, a follow-up replaces it and stays private.
            await self.interaction.edit_original_response(content="Posting in the channel…")
            message_id = await self._send_followup(card, private=False)
        await self.interaction.edit_original_response(content="Posted in the channel.")
        return message_id

    async def _try_to_post(self, card: Card) -> int | None:
        """Send `card` to the channel and return the message id, or None if Discord rejects it.

        Typical causes are a missing permission and a locked or private thread.
        """
        channel = self.interaction.channel
        if not isinstance(channel, discord.abc.Messageable):
            return None
        try:
            return (await channel.send(view=card, files=card.files, allowed_mentions=card.pings)).id
        except discord.HTTPException as error:
            if error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:  # The message may have been sent.
                raise
        for file in card.files:
            file.fp.seek(0)
        return None

    async def _send_followup(self, card: Card, *, private: bool) -> int:
        message = await self.interaction.followup.send(
            view=card, files=card.files, ephemeral=private, allowed_mentions=card.pings, wait=True
        )
        return message.id

    async def update(self, card: Card) -> None:
        """Replace the interaction's message with `card`, whether it is public or ephemeral."""
        await self._run_before_send_hook(card, not self.is_on_private_card)
        self.answered.set()
        async with self._response_lock:
            if self._is_acknowledged:
                await self.interaction.edit_original_response(view=card, attachments=card.files)
            else:
                response = self.interaction.response
                await self._send_initial_response(
                    response.edit_message(view=card, attachments=card.files)
                )

    async def show(self, card: Card) -> None:
        """Show `card` ephemerally: edit the source message if ephemeral, or send a new one."""
        await (self.update(card) if self.is_on_private_card else self.send(card))

    async def open_form(self, form: Form) -> None:
        """Open `form` as a modal. Raise `MatineeError` if the interaction is already deferred."""
        self.answered.set()
        async with self._response_lock:
            if self._is_acknowledged:
                # Discord accepts a modal only as the initial response.
                raise MatineeError("That took too long. Please try again.", ErrorCode.TIMEOUT)
            await self._send_initial_response(self.interaction.response.send_modal(form))

    async def _run_before_send_hook(self, card: Card, public: bool) -> None:
        hook, self.before_send_hook = self.before_send_hook, None
        if hook:
            await hook(card, public)

    async def _send_initial_response[T](self, response: Awaitable[T]) -> T | None:
        """Await `response` and return its result, or None on an "already acknowledged" error.

        That error occurs when discord.py retries after a server error although Discord processed
        the first attempt.
        """
        try:
            result = await response
        except discord.HTTPException as error:
            if error.code != ALREADY_ACKNOWLEDGED:
                raise
            result = None
        self._is_acknowledged = True
        return result

    @property
    def name(self) -> str:
        """The command name or action tag, for logging. It contains no member input."""
        if self.interaction.type is InteractionType.application_command:
            command = self.interaction.command
            return f"/{command.qualified_name if command else self._data.get('name')}"
        return parse_tag(self.custom_id)

    @property
    def custom_id(self) -> str:
        return str(self._data.get("custom_id", ""))

    @property
    def _data(self) -> dict[str, Any]:
        return cast(dict[str, Any], self.interaction.data or {})


def _iter_form_values(components: list[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    for label in components:
        if field := label.get("component"):
            yield (
                field["custom_id"],
                field.get("value") or next(iter(field.get("values") or []), ""),
            )


def _iter_custom_ids(components: list[Any]) -> Iterator[str]:
    for component in components:
        if custom_id := getattr(component, "custom_id", None):
            yield custom_id
        yield from _iter_custom_ids(getattr(component, "children", []))
