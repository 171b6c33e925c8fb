"""Execution of scheduled jobs, with their timeout, retry policy and failure handling."""

import asyncio
import logging
from functools import partial
from http import HTTPStatus

import aiohttp
import discord
from discord.ext import commands

from bot.interactions.routing import BaseCog
from bot.scheduler import events, messages, posts
from bot.scheduler.scheduler import Scheduler
from bot.scheduler.steps import run_step
from core.models.jobs import Job, PostKind, StepKind
from core.runtime.container import Resources
from core.services.clubs.channels import ChannelService
from core.services.nights.nights import NightService

log = logging.getLogger(__name__)

JOB_TIMEOUT_SECONDS = 120
"""The timeout for one job, including time spent waiting for Discord's rate limits."""

MAX_ATTEMPTS = 10
"""The attempt limit for message and event jobs (about five hours). Step jobs have no limit."""

STOP_TIMEOUT_SECONDS = 1.5
TOO_MANY_EDITS = 30046


class JobRunnerCog(BaseCog):
    def __init__(self, bot: commands.AutoShardedBot, resources: Resources) -> None:
        super().__init__(bot, resources)
        self._job_queue = resources.job_queue
        self._scheduler = Scheduler(self._job_queue, resources.clock, self._run_job)

    @BaseCog.listener()
    async def on_connect(self) -> None:
        self._scheduler.start()

    async def cog_unload(self) -> None:
        await self._scheduler.stop(STOP_TIMEOUT_SECONDS)

    async def _run_job(self, job: Job) -> None:
        try:
            async with asyncio.timeout(JOB_TIMEOUT_SECONDS):
                discord_object_id = await self._dispatch_task(
                    await self.resources.outbox.recover_object_id(job)
                )
        except Exception as error:
            await self._handle_failure(job, error)
        else:
            await self.resources.outbox.record_sent_message(job, discord_object_id)
            await self._job_queue.finish_job(job, discord_object_id)

    async def _dispatch_task(self, job: Job) -> int | None:
        """Run `job` and return the id of its Discord message or event, or None if it has none."""
        if isinstance(job.kind, StepKind):
            await run_step(self.resources, job, job.kind)
            return None
        if isinstance(job.kind, PostKind):
            render = partial(
                posts.render_post, self.resources, job, job.kind, self.resources.clock()
            )
            return await messages.deliver_message(self.bot, self._job_queue, job, render)
        details = await NightService(self.resources).get_details(job.club_id, job.subject_id)
        return await events.sync_event(self.bot, self._job_queue, job, details.night)

    async def _handle_failure(self, job: Job, error: Exception) -> None:
        """Log `error`, then delete `job`, schedule a retry or mark it finished."""
        job_description = f"{job.kind} of {job.subject_id} in server {job.club_id}"
        if isinstance(error, discord.HTTPException | aiohttp.ClientError | OSError):
            log.warning("%s did not reach Discord: %r", job_description, error)
        else:
            log.error("%s failed", job_description, exc_info=error)
        if isinstance(job.kind, PostKind) and messages.is_channel_inaccessible(error):
            deleted = messages.is_channel_deleted(error)
            await ChannelService(self.resources).handle_lost_channel(
                job.club_id, job.queue_key, is_deleted=deleted
            )
        if isinstance(error, discord.NotFound):
            await self._job_queue.delete_job(job)
        elif isinstance(job.kind, StepKind) or (
            _is_transient(error) and job.failure_count + 1 < MAX_ATTEMPTS
        ):
            await self._job_queue.schedule_retry(job)
        else:
            await self._job_queue.finish_job(job)


def _is_transient(error: Exception) -> bool:
    """Return True if retrying the same request could succeed.

    A request that Discord rejected is not retried until the job's subject changes again.
    """
    if not isinstance(error, discord.HTTPException):
        return True
    is_rate_limited = error.status == HTTPStatus.TOO_MANY_REQUESTS or error.code == TOO_MANY_EDITS
    return is_rate_limited or error.status >= HTTPStatus.INTERNAL_SERVER_ERROR
