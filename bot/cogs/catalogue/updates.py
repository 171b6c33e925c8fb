"""Automatic catalogue updates, and hot reloading of a catalogue installed while the bot runs."""

import logging
import sys
from collections.abc import Sequence
from typing import Any

import discord
from discord.ext import tasks

from bot.interactions.routing import BaseCog
from core.errors import MatineeError
from core.services.catalogue.auto_update import SOURCES, AutoUpdateService
from core.sources.contact import describe_contact_problem

log = logging.getLogger(__name__)

# -P prevents importing a `config` or `core` package from the current working directory.
UPDATE_COMMAND = (
    sys.executable,
    "-P",
    "-c",
    "from bot.cli.app import main; main()",
    "catalog",
    "update",
)
RETRY_SECONDS = 60


class CatalogueUpdateCog(BaseCog):
    _next_attempt_at = 0
    _update_loops: Sequence[tasks.Loop[Any]] = ()

    async def cog_unload(self) -> None:
        for update_loop in self._update_loops:
            update_loop.cancel()

    @BaseCog.listener()
    async def on_ready(self) -> None:
        """Start one update loop per source, so that a slow source does not delay other retries."""
        settings = self.resources.settings
        if not settings.auto_catalog or self._update_loops:
            return
        if settings.uses_wikimedia_sparql and (
            problem := describe_contact_problem(settings.contact)
        ):
            log.warning("%s", problem)
        self._update_loops = [tasks.loop(minutes=5)(self._update_source) for _ in SOURCES]
        for update_loop, source in zip(self._update_loops, SOURCES, strict=True):
            update_loop.start(source)

    async def _update_source(self, source: str) -> None:
        try:
            await AutoUpdateService(self.resources).run_if_due(UPDATE_COMMAND, [source])
        except Exception:  # An unhandled exception would stop the loop permanently.
            log.exception("The catalogue could not be updated, and will be tried again")

    @BaseCog.listener()
    async def on_interaction(self, _: discord.Interaction) -> None:
        """Reload the catalogue if a new one is installed, retrying after `RETRY_SECONDS` on error.

        The check costs one `stat` call. The interaction's handler does not wait for this listener.
        """
        now = self.resources.clock()
        if now < self._next_attempt_at or not self.resources.active_dataset.is_outdated:
            return
        self._next_attempt_at = now + RETRY_SECONDS
        try:
            await self.resources.reconciler.reconcile_films()
        except MatineeError as error:
            log.error("The new catalogue could not be swapped in yet. %s", error)
        else:
            self._next_attempt_at = 0
