"""Test jobs for the worker process, which must be able to import them by module name."""

import asyncio
import os
import time


async def get_process_id(job_context):
    return os.getpid()


async def get_title(job_context, film_id):
    return job_context.catalogue.get(film_id).title


async def raise_error(job_context, error):
    raise error


async def exit_abruptly(job_context):
    os._exit(3)


async def sleep_one_minute(job_context):
    await asyncio.sleep(60)


async def allocate_bytes(job_context, size):
    return len(bytes(size))


def run_busy_loop():
    os.write(1, b"%d\n" % os.getpid())
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        pass
