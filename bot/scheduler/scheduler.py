"""The scheduler, which runs jobs when due. Jobs are in the database, so they survive restarts."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from core.durations import HOUR
from core.models.jobs import Job
from core.models.requester import Clock
from core.runtime.job_queue import JobQueue

log = logging.getLogger(__name__)

MAX_CONCURRENT_JOBS = 8
SLOW_JOB_SECONDS = 2
"""After this time a job stops counting towards `MAX_CONCURRENT_JOBS`, so it cannot block others."""

MAX_SLEEP_SECONDS = HOUR
"""The maximum sleep, because timers ignore system clock changes and time spent suspended."""

ERROR_BACKOFF_SECONDS = 60


class _RunningJob(NamedTuple):
    task: asyncio.Task[None]
    started_at: int


class Scheduler:
    """A runner of due jobs, with at most one running job per `queue_key`.

    `run_job` must finish or postpone its job. If it raises, the job is retried after
    `ERROR_BACKOFF_SECONDS`.
    """

    def __init__(
        self, job_queue: JobQueue, clock: Clock, run_job: Callable[[Job], Awaitable[None]]
    ) -> None:
        self._job_queue = job_queue
        self._clock = clock
        self._run_job = run_job
        self._running_by_queue: dict[int, _RunningJob] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._poll_task: asyncio.Task[None] | None = None
        self._needs_poll = False
        self._is_stopped = False

    def start(self) -> None:
        self._job_queue.set_listener(self._wake)
        self._wake()

    async def stop(self, timeout_seconds: float) -> None:
        """Wait up to `timeout_seconds` for running jobs, then cancel them.

        Cancelled jobs remain in the database and run again after the next start.
        """
        self._is_stopped = True
        tasks = [running.task for running in self._running_by_queue.values()]
        if tasks := tasks + ([self._poll_task] if self._poll_task else []):
            await asyncio.wait(tasks, timeout=timeout_seconds)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._set_wake_timer(None)

    def _wake(self) -> None:
        self._needs_poll = True
        if not self._poll_task and not self._is_stopped:
            self._poll_task = asyncio.create_task(self._poll_job_queue())

    async def _poll_job_queue(self) -> None:
        try:
            while self._needs_poll:
                self._needs_poll = False
                upcoming = await self._job_queue.list_upcoming_jobs(
                    [*self._running_by_queue], 4 * MAX_CONCURRENT_JOBS
                )
                self._set_wake_timer(None if self._is_stopped else self._start_due_jobs(upcoming))
        except Exception:
            log.exception("The job queue could not be read, and will be tried again")
            self._set_wake_timer(ERROR_BACKOFF_SECONDS)
        finally:
            self._poll_task = None

    def _start_due_jobs(self, upcoming: list[Job]) -> int | None:
        """Start due jobs. Return the seconds to sleep, or None to sleep until the queue changes."""
        now = self._clock()
        free_slots = MAX_CONCURRENT_JOBS - sum(
            now - running.started_at < SLOW_JOB_SECONDS
            for running in self._running_by_queue.values()
        )
        for job in upcoming:
            if job.queue_key in self._running_by_queue:
                self._needs_poll = True  # This queue's jobs may have displaced others in the batch.
            elif job.due_at > now:
                return min(job.due_at - now, MAX_SLEEP_SECONDS)
            elif free_slots <= 0:
                return SLOW_JOB_SECONDS
            else:
                self._running_by_queue[job.queue_key] = _RunningJob(
                    asyncio.create_task(self._run_and_release_queue(job)), now
                )
                free_slots -= 1
        return None

    def _set_wake_timer(self, seconds: int | None) -> None:
        if self._timer:
            self._timer.cancel()
        if seconds is not None:
            self._timer = asyncio.get_running_loop().call_later(seconds, self._wake)

    async def _run_and_release_queue(self, job: Job) -> None:
        try:
            await self._run_job(job)
        except Exception:
            log.exception("%s of %d could not be recorded", job.kind, job.subject_id)
            await asyncio.sleep(ERROR_BACKOFF_SECONDS)
        finally:
            del self._running_by_queue[job.queue_key]
        self._wake()
