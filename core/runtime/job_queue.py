"""The scheduler's interface to the `jobs` table, with exponential backoff for retries."""

from collections.abc import Callable, Collection

from core.durations import HOUR
from core.models.jobs import Job
from core.models.requester import Clock
from core.storage.engine.database import Database
from core.storage.queries import jobs

INITIAL_RETRY_SECONDS = 60
MAX_RETRY_SECONDS = HOUR


class JobQueue:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock
        self.edit_interval_seconds = 3
        """The minimum time between edits of one message. Changes within it are coalesced."""

    def set_listener(self, listener: Callable[[], None]) -> None:
        """Register `listener` to be called after every commit, which may have changed jobs."""
        self._db.on_commit = listener

    async def list_upcoming_jobs(self, busy_queue_keys: Collection[int], limit: int) -> list[Job]:
        return await jobs.list_upcoming_jobs(self._db, busy_queue_keys, limit)

    async def mark_attempted(self, job: Job) -> None:
        """Record, before it is sent, an attempt at a request that must not take effect twice."""
        await self._db.write(lambda tx: jobs.mark_job_attempted(tx, job, self._clock()))

    async def finish_job(self, job: Job, discord_object_id: int | None = None) -> None:
        await self._db.write(
            lambda tx: jobs.finish_job(
                tx, job, discord_object_id, self._clock() + self.edit_interval_seconds
            )
        )

    async def schedule_retry(self, job: Job) -> None:
        """Postpone `job` with exponential backoff: the delay doubles with each failure."""
        delay_seconds = min(
            INITIAL_RETRY_SECONDS * 2 ** min(job.failure_count, 10), MAX_RETRY_SECONDS
        )
        await self._db.write(lambda tx: jobs.postpone_job(tx, job, self._clock() + delay_seconds))

    async def delete_job(self, job: Job) -> None:
        await self._db.write(lambda tx: jobs.delete_job(tx, job))
