import asyncio
import os
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from config.settings import load_settings
from core import limited_process
from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.errors import ErrorCode, MatineeError
from core.runtime import worker
from core.services.startup import open_resources
from tests.support import worker_jobs as jobs


@pytest.fixture
async def resources(data_dir, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3]))
    async with open_resources(load_settings(), lambda: 0) as resources:
        yield resources


async def wait_for_exit(pid):
    async with asyncio.timeout(30):
        with suppress(psutil.NoSuchProcess):
            while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:  # noqa: ASYNC110
                await asyncio.sleep(0.01)


async def test_jobs_share_one_other_process_which_outlives_their_refusals(resources):
    run = resources.worker.run
    pid = await run(jobs.get_process_id)
    with pytest.raises(MatineeError, match=r"^No\.$") as raised:
        await run(jobs.raise_error, MatineeError("No.", ErrorCode.INVALID_OPTION))
    assert raised.value.code is ErrorCode.INVALID_OPTION
    assert await run(jobs.get_process_id) == pid != os.getpid()
    with pytest.raises(KeyError, match="a bug") as bug:
        await run(jobs.raise_error, KeyError("a bug"))
    assert "in raise_error" in str(bug.value.__cause__)


async def test_a_job_has_the_catalogue_in_use(resources):
    active_dataset, run = resources.active_dataset, resources.worker.run
    assert await run(jobs.get_title, 1) == "Toy Story"
    active_dataset.current = replace(
        active_dataset.current, catalogue=Catalogue.from_films([Film(1, "Other", 2000)])
    )
    assert [await run(jobs.get_title, 1) for _ in range(2)] == ["Other", "Other"]


async def test_a_crash_fails_that_job_alone(resources, caplog):
    run = resources.worker.run
    crashed, title = await asyncio.gather(
        run(jobs.exit_abruptly), run(jobs.get_title, 1), return_exceptions=True
    )
    assert (type(crashed), title) == (limited_process.WorkerAbortedError, "Toy Story")
    assert "exited with code 3" in caplog.text


async def test_a_cancelled_job_is_stopped_and_its_result_goes_to_nobody(resources):
    run = resources.worker.run
    pid = await run(jobs.get_process_id)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(run(jobs.sleep_one_minute), 0.05)
    assert await run(jobs.get_title, 1) == "Toy Story"
    await wait_for_exit(pid)


async def test_an_idle_process_ends_and_the_next_job_starts_another(resources, monkeypatch):
    monkeypatch.setattr(worker, "IDLE_TIMEOUT_SECONDS", 0)
    await wait_for_exit(await resources.worker.run(jobs.get_process_id))
    assert await resources.worker.run(jobs.get_title, 1) == "Toy Story"


async def test_a_job_is_stopped_at_its_deadline_and_the_next_one_runs(resources, monkeypatch):
    run = resources.worker.run
    pid = await run(jobs.get_process_id)
    with monkeypatch.context() as patch:
        patch.setattr(limited_process, "TIMEOUT_SECONDS", 0.01)
        with pytest.raises(MatineeError, match=r"0\.01 seconds") as raised:
            await run(jobs.sleep_one_minute)
        assert raised.value.code is ErrorCode.RESOURCE_EXHAUSTED
    await wait_for_exit(pid)
    assert await run(jobs.get_title, 1) == "Toy Story"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps memory")
async def test_a_job_gets_no_more_memory_than_the_cap(resources):
    assert await resources.worker.run(jobs.allocate_bytes, 100_000_000) == 100_000_000
    with pytest.raises(MatineeError, match="memory") as raised:
        await resources.worker.run(jobs.allocate_bytes, limited_process.MAX_MEMORY_BYTES)
    assert raised.value.code is ErrorCode.RESOURCE_EXHAUSTED


BUSY_PARENT_SCRIPT = """
from core.limited_process import LimitedProcess
from tests.support.worker_jobs import run_busy_loop
LimitedProcess().submit(run_busy_loop).result()
"""


async def test_a_busy_process_ends_when_its_parent_is_killed():
    parent = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", BUSY_PARENT_SCRIPT),
        cwd=Path(__file__).parents[3],
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
    )
    pid = int(await parent.stdout.readline())
    parent.kill()
    await wait_for_exit(pid)
    await parent.communicate()
