"""Fixtures that run `matinee run` as a subprocess against a fake Discord server on loopback."""

from contextlib import AsyncExitStack

import pytest

from tests.support.loopback.forked_process import ForkedBotProcess
from tests.support.loopback.person import Person
from tests.support.loopback.server import serve_discord


@pytest.fixture
async def discord():
    async with serve_discord() as server:
        yield server


@pytest.fixture
def process_class():
    """Override this with `BotProcess` to start a new interpreter each time, as an operator does."""
    return ForkedBotProcess


@pytest.fixture
async def new_process(discord, data_dir, process_class):
    """A factory of unstarted bot processes on `data_dir`, which are killed after the test."""
    async with AsyncExitStack() as processes:

        def create_process(**options):
            process = process_class(discord, data_dir, **options)
            processes.push_async_exit(process)
            return process

        yield create_process


@pytest.fixture
async def bot(new_process):
    """Return a started bot process that is ready for commands."""
    return await new_process().start()


@pytest.fixture
def ann(discord):
    return Person(discord, 1, discord.servers[0])


@pytest.fixture
def bob(discord):
    return Person(discord, 2, discord.servers[0])
