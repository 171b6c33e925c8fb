"""Routing of interactions to handlers, automatic deferral and central error reporting."""

import asyncio
import inspect
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from typing import Any, Concatenate, get_type_hints

import aiohttp
import discord
from discord.ext import commands

from bot.actions.base import Action, FilmAction, parse_tag
from bot.interactions.context import InteractionContext
from bot.views.card import RED, Card, MarkdownError, build_error_card
from core.errors import ErrorCode, MatineeError, StorageError
from core.runtime.container import Resources
from core.services.catalogue.films import FilmService

log = logging.getLogger(__name__)

DEFER_AFTER_SECONDS = 1.0
"""The delay before a slow response is deferred. Discord's timeout is three seconds."""

# An error can occur after the commit, while the response is being built or sent.
_MAY_BE_SAVED_HINT = "If you changed something, look whether it was saved."


class BaseCog(commands.Cog):
    """The base class of every cog, which groups slash commands and their action handlers."""

    def __init__(self, bot: commands.AutoShardedBot, resources: Resources) -> None:
        self.bot = bot
        self.resources = resources


def handle_command[C, **P](
    command: Callable[Concatenate[C, InteractionContext, P], Awaitable[None]],
) -> Callable[Concatenate[C, discord.Interaction, P], Coroutine[Any, Any, None]]:
    """Wrap a slash command to receive an `InteractionContext` and run through `run_handler`.

    Apply this decorator below discord.py's decorators.
    """

    @wraps(command)
    async def callback(
        cog: C, interaction: discord.Interaction, /, *args: P.args, **options: P.kwargs
    ) -> None:
        ctx = InteractionContext(interaction)
        await run_handler(ctx, lambda: command(cog, ctx, *args, **options))

    return callback


def handle_action[H: Callable[[Any, InteractionContext, Any], Awaitable[None]]](method: H) -> H:
    """Mark `method` as the handler of the `Action` type that annotates its `action` parameter."""
    method.__dict__["action_type"] = get_type_hints(method)["action"]
    return method


class Router:
    """A dispatcher from a custom id's tag to its handler, so that no view is kept in memory."""

    def __init__(self) -> None:
        self._routes: dict[
            str, tuple[type[Action], Callable[[InteractionContext, Any], Awaitable[None]]]
        ] = {}

    def add_cog(self, cog: BaseCog) -> None:
        """Register the handlers of `cog`. Raise `ValueError` for a missing or duplicate tag."""
        for _, method in inspect.getmembers(cog, lambda member: hasattr(member, "action_type")):
            action_type = method.action_type
            if not action_type.tag or action_type.tag in self._routes:
                raise ValueError(f"{action_type.__name__} needs a tag and a handler of its own")
            self._routes[action_type.tag] = (action_type, method)

    def decode_action(self, custom_id: str) -> Action:
        """Decode `custom_id`. Raise `MatineeError` if its tag is unknown or it is malformed."""
        try:
            return self._routes[parse_tag(custom_id)][0].decode(custom_id)
        except KeyError, ValueError:
            raise MatineeError(
                "That button no longer works. Give the command again.", ErrorCode.STALE_INTERACTION
            ) from None

    async def run_action(self, ctx: InteractionContext, action: Action) -> None:
        """Call the handler of `action`, redirecting a `FilmAction` whose film was merged."""
        if isinstance(action, FilmAction):
            film_id = await FilmService(ctx.resources).resolve_film_id(action.film_id)
            action = action if film_id == action.film_id else replace(action, film_id=film_id)
        await self._routes[action.tag][1](ctx, action)

    async def route_interaction(self, ctx: InteractionContext) -> None:
        """Run the handler for a button, select menu or form.

        Raise `MatineeError` if the component is on another member's ephemeral message.
        """
        message = ctx.interaction.message
        origin = message.interaction_metadata if message and ctx.is_on_private_card else None
        if origin and origin.user.id != ctx.requester.person_id:
            raise MatineeError(
                "That button is someone else's. Give the command yourself.",
                ErrorCode.PERMISSION_DENIED,
            )
        await self.run_action(ctx, self.decode_action(ctx.custom_id))


async def run_handler(ctx: InteractionContext, handler: Callable[[], Awaitable[None]]) -> None:
    """Run `handler`, deferring after `DEFER_AFTER_SECONDS` and reporting errors to the member.

    Duplicate deliveries of an interaction are ignored.
    """
    if ctx.bot.tracker.is_duplicate(ctx.interaction.id):
        return
    start_time = time.perf_counter()
    defer_tasks: list[asyncio.Task[None]] = []
    timer = asyncio.get_running_loop().call_later(
        DEFER_AFTER_SECONDS, lambda: defer_tasks.append(asyncio.create_task(ctx.defer()))
    )
    try:
        await ctx.bot.tracker.register_interaction(ctx.requester.person_id, ctx.answered)
        await handler()
    except Exception as error:
        await report_error(ctx, error)
    except asyncio.CancelledError:
        log.warning("%s was cut short by the stop.", ctx.name)
        await report_error(
            ctx,
            MatineeError(
                f"I had to restart before I was done. {_MAY_BE_SAVED_HINT}", ErrorCode.SHUTTING_DOWN
            ),
        )
        raise
    finally:
        ctx.answered.set()
        timer.cancel()
    if defer_tasks:  # A failed deferral also fails the response, which is already reported.
        await asyncio.gather(*defer_tasks, return_exceptions=True)
    log.info("%s took %.1f ms", ctx.name, (time.perf_counter() - start_time) * 1000)


async def report_error(ctx: InteractionContext, error: Exception) -> None:
    """Log `error` and send an ephemeral error message, which omits unexpected errors' details."""
    if isinstance(error, StorageError):
        log.error("%s: %s", ctx.name, error)
    if isinstance(error, MatineeError):
        # The message is not logged, because it may quote a member's input.
        log_fields = {"interaction_id": ctx.interaction.id, "error_code": error.code}
        log.info("%s was refused: %s", ctx.name, error.code, extra=log_fields)
        text = str(error)
    elif isinstance(error, discord.Forbidden):
        log.warning("%s lacked a permission: %s", ctx.name, error)
        text = f"I lack a permission here; a server manager can check my role. {_MAY_BE_SAVED_HINT}"
    else:
        log.error("%s failed", ctx.name, exc_info=error)
        text = f"Something went wrong on my side, and is in the log. {_MAY_BE_SAVED_HINT}"
    if ctx.bot.is_closed():
        return
    # Sending can fail too, if Discord is unreachable or the interaction has expired.
    with suppress(discord.HTTPException, aiohttp.ClientError, OSError):
        await ctx.send(
            Card(text, colour=RED) if isinstance(error, MarkdownError) else build_error_card(text)
        )
