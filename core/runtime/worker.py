"""The worker process for imports and exports, which would otherwise hold the bot's GIL."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Concatenate

from core.catalogue.catalogue import Catalogue
from core.errors import MatineeError
from core.limited_process import LimitedProcess, WorkerAbortedError, translate_worker_errors
from core.runtime.active_dataset import ActiveDataset
from core.runtime.worker_jobs import JobContext, run_job

IDLE_TIMEOUT_SECONDS = 300
"""After this long without a job, the process exits to free its memory."""


class WorkerProcess:
    """Runs one job at a time, with the timeout and memory limit of a `LimitedProcess`."""

    def __init__(self, database_path: Path, active_dataset: ActiveDataset) -> None:
        self._database_path = database_path
        self._active_dataset = active_dataset
        self._job_lock = asyncio.Lock()
        self._process: LimitedProcess | None = None
        self._sent_catalogue: Catalogue | None = None
        self._idle_timer: asyncio.TimerHandle | None = None

    @property
    def catalogue(self) -> Catalogue:
        """The catalogue that the next job will receive."""
        return self._active_dataset.current.catalogue

    async def run[**P, T](
        self,
        job: Callable[Concatenate[JobContext, P], Awaitable[T]],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Run `job` in the worker process and return its result.

        `job` must be a module-level function, so that it can be pickled. It has read-only access
        to the database, so the process can be killed at any time.
        """
        async with self._job_lock:
            if self._idle_timer:
                self._idle_timer.cancel()
            if not (self._process and self._process.is_usable):
                self.close()
                self._process = LimitedProcess()
            new_catalogue = None if self.catalogue is self._sent_catalogue else self.catalogue
            self._sent_catalogue = self.catalogue
            bound_job = partial(run_job, job, args, kwargs, self._database_path, new_catalogue)
            try:
                with translate_worker_errors("That"):
                    return await _run_in_process(self._process, bound_job)
            except BaseException as error:
                # The process is safe to reuse only after a `MatineeError` raised by the job itself.
                if isinstance(error, WorkerAbortedError) or not isinstance(error, MatineeError):
                    self.close()
                raise
            finally:
                self._idle_timer = asyncio.get_running_loop().call_later(
                    IDLE_TIMEOUT_SECONDS, self.close
                )

    def close(self) -> None:
        """Stop the process. The next job starts a new one."""
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._process:
            # `close` blocks until the process exits, so it runs off the event loop.
            threading.Thread(target=self._process.close).start()
        self._process = self._sent_catalogue = None


async def _run_in_process[T](process: LimitedProcess, bound_job: Callable[[], T]) -> T:
    # The first call starts the process, which blocks.
    return await asyncio.wrap_future(await asyncio.to_thread(process.submit, bound_job))
