"""Automatic catalogue updates in a subprocess, with a timeout and exponential retry backoff.

The installed catalogue stays in use while an update runs.
"""

import asyncio
import logging
import os
import subprocess
import sys
from collections.abc import Sequence
from typing import NamedTuple

from core.datasets.store import STARTER_KEY
from core.durations import DAY, HOUR
from core.services.catalogue.status import CatalogueStatusService
from core.services.operations.state import StateService
from core.services.service import Service

log = logging.getLogger(__name__)

INITIAL_BACKOFF_SECONDS = 10 * 60
MAX_BACKOFF_SECONDS = DAY
REFRESH_INTERVAL_SECONDS = 6 * DAY
"""The refresh interval. It leaves one day for retries before the facts are a week old."""


class _UpdateJob(NamedTuple):
    source: str
    """The value of the command's `--only` option."""
    state_key_prefix: str
    """The prefix of the job's keys in the state table."""
    description: str
    timeout_seconds: int


_WIKIDATA_JOB = _UpdateJob("wikidata", "facts", "Fetching facts and new films", DAY)
_MOVIELENS_JOB = _UpdateJob("movielens", "catalogue", "Installing the full catalogue", 3 * HOUR)
SOURCES = (_WIKIDATA_JOB.source, _MOVIELENS_JOB.source)
_REFRESHED_AT_KEY = "facts_refreshed_at"


class AutoUpdateService(Service):
    async def run_if_due(self, command: Sequence[str], sources: Sequence[str] = SOURCES) -> None:
        """Update those of `sources` that are due, concurrently.

        `command` is the argument list that runs `matinee catalog update`.
        """
        if self._resources.active_dataset.is_outdated:
            await self._resources.reconciler.reconcile_films()
        updates = {
            _WIKIDATA_JOB.source: self._update_facts,
            _MOVIELENS_JOB.source: self._update_movielens,
        }
        async with asyncio.TaskGroup() as group:
            for source in sources:
                group.create_task(updates[source](command))

    async def _update_facts(self, command: Sequence[str]) -> None:
        started_at = self._clock()
        if await self._are_facts_due() and await self._try_update(_WIKIDATA_JOB, command):
            await StateService(self._resources).set_value(_REFRESHED_AT_KEY, started_at)

    async def _update_movielens(self, command: Sequence[str]) -> None:
        if self._resources.active_dataset.current.is_starter:
            await self._try_update(_MOVIELENS_JOB, command)

    async def describe_failure(self) -> str | None:
        """Return the error messages of failed updates that are still due, or None."""
        is_due = {
            _MOVIELENS_JOB: self._resources.active_dataset.current.is_starter,
            _WIKIDATA_JOB: await self._are_facts_due(),
        }
        state = StateService(self._resources)
        failures = [
            await state.get_value(f"{job.state_key_prefix}_failure")
            for job in is_due
            if is_due[job]
        ]
        return " ".join(str(failure) for failure in failures if failure) or None

    async def _are_facts_due(self) -> bool:
        if self._resources.settings.sparql_url == "off":
            return False
        if self._resources.active_dataset.current.key == STARTER_KEY:
            return True
        if CatalogueStatusService(self._resources).get_fetch_status().pending_stages:
            return True
        refreshed_at = await StateService(self._resources).get_value(_REFRESHED_AT_KEY)
        return (
            refreshed_at is None
            or not 0 <= self._clock() - int(refreshed_at) < REFRESH_INTERVAL_SECONDS
        )

    async def _try_update(self, job: _UpdateJob, command: Sequence[str]) -> bool:
        """Run `job` unless it is in backoff, and return True if it ran and succeeded.

        Each failure doubles the backoff, up to `MAX_BACKOFF_SECONDS`.
        """
        state = StateService(self._resources)
        attempts_key, retry_key = (
            f"{job.state_key_prefix}_attempts",
            f"{job.state_key_prefix}_retry_at",
        )
        # A backoff above the maximum was set while the system clock was wrong, so ignore it.
        if 0 < int(await state.get_value(retry_key) or 0) - self._clock() <= MAX_BACKOFF_SECONDS:
            return False
        attempt_count = int(await state.get_value(attempts_key) or 0)
        backoff_seconds = min(INITIAL_BACKOFF_SECONDS * 2**attempt_count, MAX_BACKOFF_SECONDS)
        # Record a failure in advance, in case the update also crashes the bot's process.
        await state.set_value(attempts_key, attempt_count + 1)
        await state.set_value(retry_key, self._clock() + backoff_seconds)
        log.info("%s in the background.", job.description)
        try:
            async with asyncio.timeout(job.timeout_seconds):
                failure = await self._run_subprocess([*command, "--only", job.source])
        except TimeoutError:
            hours = job.timeout_seconds // HOUR
            failure = f"The catalogue's update was stopped after {hours} hours."
        await state.set_value(f"{job.state_key_prefix}_failure", failure or "")
        if failure:
            await state.set_value(retry_key, self._clock() + backoff_seconds)
            log.warning(
                "%s The catalogue still works; next try in %d minutes.",
                failure,
                backoff_seconds // 60,
            )
        if self._resources.active_dataset.is_outdated:
            await self._resources.reconciler.reconcile_films()
        if failure or self._resources.active_dataset.current.key == STARTER_KEY:
            return False
        await state.set_value(attempts_key, 0)
        return True

    async def _run_subprocess(self, command: Sequence[str]) -> str | None:
        """Run `command` at the lowest priority. Return an error message, or None on success."""
        process = await asyncio.create_subprocess_exec(
            *command,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=self._build_environment(),
            creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0),
        )
        try:
            if sys.platform != "win32":
                os.setpriority(os.PRIO_PROCESS, process.pid, 19)
            stderr_output = await process.stderr.read() if process.stderr else b""
            await process.wait()
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
        if process.returncode == 0:
            return None
        if process.returncode == 1 and (
            lines := stderr_output.decode(errors="replace").splitlines()
        ):
            return lines[-1].removeprefix("matinee: ")
        return (
            f"The catalogue's update was killed ({process.returncode}), perhaps for lack of memory."
        )

    def _build_environment(self) -> dict[str, str]:
        settings = self._resources.settings
        return os.environ | {
            "MATINEE_DATA_DIR": str(settings.data_dir),
            "MATINEE_CATALOG_URL": str(settings.catalog_url),
            # An empty value selects the default endpoint, which has a fallback.
            "MATINEE_SPARQL_URL": str(settings.sparql_url)
            if settings.has_custom_sparql_url
            else "",
            "MATINEE_CONTACT": settings.contact,
            "OPENBLAS_NUM_THREADS": "1",  # This leaves a CPU core free for the bot.
        }
