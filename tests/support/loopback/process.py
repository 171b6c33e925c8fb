"""A runner of `matinee` as a subprocess that connects to the fake Discord."""

import asyncio
import os
import signal
import sqlite3
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Self

import psutil

from tests.support.loopback.person import Person
from tests.support.loopback.server import TOKEN, FakeDiscord

ROOT = Path(__file__).parents[3]
TIMEOUT_SECONDS = 60


class BotProcess:
    """A restartable bot subprocess, which is killed when its `async with` block exits."""

    def __init__(
        self,
        discord: FakeDiscord,
        data_dir: Path,
        *,
        arguments: Sequence[str] = ("run",),
        settings: Mapping[str, str] | None = None,
        patches: Sequence[str] = (),
        program: str = "bot.cli.app:main",
    ) -> None:
        """`patches` and `program` name functions as MODULE:FUNCTION; see the `launch` module."""
        self.discord = discord
        self.data_dir = data_dir
        self.ready_seconds = 0.0
        """The time from the last `start` to the bot's first reply."""
        options = [f"--program={program}", *(f"--fit={name}" for name in patches)]
        self._launch_arguments = [*options, discord.url, *arguments]
        self._environment = build_environment(data_dir, settings or {})
        # The working directory is empty, so that the bot loads no .env file.
        self._temp_directory = tempfile.TemporaryDirectory()
        self._log_path = Path(self._temp_directory.name, "log")
        self._process: asyncio.subprocess.Process | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._process:
            await self.stop(signal.SIGKILL)
        self._temp_directory.cleanup()

    async def spawn(self) -> None:
        """Start the process without waiting for it to connect."""
        with self._log_path.open("ab") as log:
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "tests.support.loopback.launch"),
                *self._launch_arguments,
                stdout=log,
                stderr=log,
                env=self._environment,
                cwd=self._log_path.parent,
            )

    async def start(self) -> Self:
        """Start the process and await its first reply. Raise `RuntimeError` if it can't connect."""
        started, gateway = time.monotonic(), self.discord.gateway
        gateway.drop_connection()
        await self.spawn()
        tasks = [asyncio.ensure_future(w) for w in (gateway.connected.wait(), self.process.wait())]
        await asyncio.wait(tasks, timeout=TIMEOUT_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()
        if not gateway.connected.is_set():
            raise RuntimeError(f"The bot did not connect:\n{self.log}")
        await Person(self.discord, 0, self.discord.servers[0]).slash("help")
        self.ready_seconds = time.monotonic() - started
        return self

    async def wait_until_idle(self) -> None:
        """Wait until CPU use stops after start-up work, such as loading clubs and the backup."""
        previous_cpu_seconds = -1.0
        while (cpu_seconds := self.cpu_seconds) > previous_cpu_seconds + 0.015:
            previous_cpu_seconds = cpu_seconds
            await asyncio.sleep(0.2)

    async def stop(self, stop_signal: signal.Signals = signal.SIGTERM) -> int:
        with suppress(ProcessLookupError):
            self.process.send_signal(stop_signal)
        return await self.wait_for_exit()

    async def wait_for_exit(self) -> int:
        """Wait for the process to exit, and return its exit status."""
        return await asyncio.wait_for(self.process.wait(), TIMEOUT_SECONDS)

    @property
    def process(self) -> asyncio.subprocess.Process:
        assert self._process, "not started"
        return self._process

    @property
    def log(self) -> str:
        """The combined standard output and standard error of all runs."""
        return self._log_path.read_text()

    @property
    def resident_mib(self) -> float:
        """The resident memory in MiB, including child processes such as the import worker."""
        bot = psutil.Process(self.process.pid)
        return float(sum(process.memory_info().rss for process in (bot, *bot.children())) / 2**20)

    @property
    def cpu_seconds(self) -> float:
        return float(sum(psutil.Process(self.process.pid).cpu_times()[:2]))

    def query_database(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        """Run `sql` on a read-only connection to the bot's database, and return all rows."""
        uri = f"{(self.data_dir / 'matinee.db').as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            return connection.execute(sql, parameters).fetchall()


def build_environment(data_dir: Path, settings: Mapping[str, str]) -> dict[str, str]:
    """Return the bot's environment, without the developer's settings or any network lookups."""
    setting_prefixes = ("MATINEE_", "DISCORD_", "TMDB_")
    return {
        **{
            name: value
            for name, value in os.environ.items()
            if not name.startswith(setting_prefixes)
        },
        "PYTHONPATH": str(ROOT),
        "DISCORD_TOKEN": TOKEN,
        "MATINEE_DATA_DIR": str(data_dir),
        "MATINEE_FEEDS": "false",
        "MATINEE_LETTERBOXD_URL": "http://127.0.0.1:9",
        **settings,
        "MATINEE_AUTO_CATALOG": "false",
        "MATINEE_LOOKUPS": "false",
        "MATINEE_SPARQL_URL": "off",
    }
