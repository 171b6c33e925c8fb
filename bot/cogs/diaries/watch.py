"""The background task that polls followed Letterboxd diaries when they are due."""

import asyncio
import logging

from bot.interactions.routing import BaseCog
from bot.scheduler.scheduler import ERROR_BACKOFF_SECONDS
from core.services.diaries.checks import DiaryPollingService

log = logging.getLogger(__name__)


class DiaryPollingCog(BaseCog):
    _check_task: asyncio.Task[None] | None = None
    _timer: asyncio.TimerHandle | None = None

    @BaseCog.listener()
    async def on_ready(self) -> None:
        if self.resources.settings.feeds and not self._check_task:
            self._start_check_task()

    async def cog_unload(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._check_task:
            self._check_task.cancel()
            await asyncio.wait([self._check_task])

    def _start_check_task(self) -> None:
        self._check_task = asyncio.create_task(self._check_due_diaries())

    async def _check_due_diaries(self) -> None:
        """Poll every diary that is due, then set a timer for the next poll or the error backoff."""
        delay_seconds = 0
        try:
            while not delay_seconds:
                delay_seconds = await DiaryPollingService(self.resources).poll_next_diary()
        except Exception:
            log.exception("The diaries could not be checked, and will be tried again")
            delay_seconds = ERROR_BACKOFF_SECONDS
        self._timer = asyncio.get_running_loop().call_later(delay_seconds, self._start_check_task)
