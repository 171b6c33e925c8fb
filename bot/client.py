"""The Discord client, which loads the cogs and synchronizes the slash commands with Discord."""

import hashlib
import json
import logging
import math

import discord
from discord import app_commands
from discord.ext import commands

from bot.interactions.context import InteractionContext
from bot.interactions.discovery import find_cog_classes
from bot.interactions.routing import Router, report_error, run_handler
from bot.interactions.tracking import InteractionTracker
from bot.views.text import format_count
from core.errors import ErrorCode, MatineeError
from core.runtime.container import Resources
from core.services.operations.state import StateService

log = logging.getLogger(__name__)

PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    read_message_history=True,
    embed_links=True,
    attach_files=True,
    create_events=True,
    connect=True,
)


def get_unix_time() -> int:
    """Return the Unix time in seconds from discord.py's clock, which a simulator can advance."""
    return int(discord.utils.utcnow().timestamp())


class _CommandTree(app_commands.CommandTree["Matinee"]):
    async def on_error(
        self, interaction: discord.Interaction[Matinee], error: app_commands.AppCommandError
    ) -> None:
        """Report errors raised before a command starts. `run_handler` reports all later errors."""
        stale_error_types = (app_commands.CommandNotFound, app_commands.CommandSignatureMismatch)
        if isinstance(error, stale_error_types):
            cause: Exception = MatineeError(
                "That command has changed. Restart Discord to get it.", ErrorCode.STALE_INTERACTION
            )
        elif isinstance(error, app_commands.TransformerError):
            cause = MatineeError(
                f"“{error.value}” is not valid for that option. Pick a value from its list.",
                ErrorCode.INVALID_OPTION,
            )
        elif isinstance(error, app_commands.CommandOnCooldown):
            wait_text = format_count(math.ceil(error.retry_after), "second")
            cause = MatineeError(
                f"Let me catch up with those first. Please try again in {wait_text}.",
                ErrorCode.RATE_LIMITED,
            )
        else:
            cause = error
        if interaction.type is not discord.InteractionType.autocomplete:
            await report_error(InteractionContext(interaction), cause)


class Matinee(commands.AutoShardedBot):
    def __init__(self, resources: Resources) -> None:
        super().__init__(
            command_prefix=commands.when_mentioned,
            help_command=None,
            tree_cls=_CommandTree,
            intents=discord.Intents(guilds=True, voice_states=True),
            max_messages=None,
            allowed_mentions=discord.AllowedMentions.none(),
            allowed_contexts=app_commands.AppCommandContext(guild=True, dm_channel=True),
            allowed_installs=app_commands.AppInstallationType(guild=True),
        )
        self.resources = resources
        self.router = Router()
        self.tracker = InteractionTracker()

    @property
    def invite_link(self) -> str:
        return discord.utils.oauth_url(self.application_id or 0, permissions=PERMISSIONS)

    async def setup_hook(self) -> None:
        for cog_class in find_cog_classes("bot.cogs"):
            cog = cog_class(self, self.resources)
            self.router.add_cog(cog)
            await self.add_cog(cog)
        # discord.py's `guild_only` leaves the client's DM context enabled, and Discord obeys that.
        for command in self.tree.get_commands():
            if command.guild_only:
                command.allowed_contexts = app_commands.AppCommandContext(
                    guild=True, dm_channel=False
                )
        await self._sync_commands_if_changed()

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        kinds = discord.InteractionType
        if interaction.type in (kinds.component, kinds.modal_submit):
            ctx = InteractionContext(interaction)
            await run_handler(ctx, lambda: self.router.route_interaction(ctx))

    async def _sync_commands_if_changed(self) -> None:
        """Upload the slash commands only if their hash differs from that of the last upload.

        Discord rate-limits command changes, and a restart loop would exhaust the limit.
        """
        payload = [command.to_dict(self.tree) for command in self.tree.get_commands()]
        digest = hashlib.sha256(json.dumps(payload, sort_keys=True).encode()).hexdigest()
        key = f"commands:{self.application_id}"
        if await StateService(self.resources).get_value(key) != digest:
            await self.tree.sync()
            await StateService(self.resources).set_value(key, digest)
            log.info("Sent %d commands to Discord.", len(payload))
