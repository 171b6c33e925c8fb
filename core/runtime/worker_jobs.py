"""The entry point of jobs inside the worker process."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from core.catalogue.catalogue import Catalogue
from core.storage.engine.database import Reader, open_read_snapshot

_catalogue: Catalogue | None = None


class JobContext(NamedTuple):
    """The first argument of every worker job."""

    db: Reader
    """A read-only snapshot of the database, taken at the job's first query."""
    catalogue: Catalogue


def run_job[T](
    job: Callable[..., Awaitable[T]],
    args: Sequence[object],
    kwargs: Mapping[str, object],
    database_path: Path,
    new_catalogue: Catalogue | None,
) -> T:
    """Run `job` on a snapshot of the database, and return its result.

    A catalogue is megabytes in size, so it is sent once and stored for later jobs, for which
    `new_catalogue` is None.
    """
    global _catalogue
    if new_catalogue is not None:
        _catalogue = new_catalogue

    async def run_with_snapshot() -> T:
        assert _catalogue is not None
        async with open_read_snapshot(database_path) as db:
            return await job(JobContext(db, _catalogue), *args, **kwargs)

    return asyncio.run(run_with_snapshot())
