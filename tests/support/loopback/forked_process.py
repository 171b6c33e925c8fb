"""A `BotProcess` that is forked from the fork server, which has already imported the bot."""

import asyncio
import multiprocessing
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from tests.support.loopback import launch
from tests.support.loopback.process import BotProcess


class ForkedBotProcess(BotProcess):
    """Skips the interpreter's start and the imports, which are most of the cost of a start."""

    async def spawn(self) -> None:
        self._log_path.touch()
        child = multiprocessing.get_context("forkserver").Process(
            target=_run_launcher, args=(self._launch_arguments, self._environment, self._log_path)
        )
        await asyncio.to_thread(child.start)
        self._process = _ProcessAdapter(child)  # type: ignore[assignment]


class _ProcessAdapter:
    """The part of `asyncio.subprocess.Process` that `BotProcess` and the tests use."""

    def __init__(self, child: multiprocessing.process.BaseProcess) -> None:
        self._child = child
        self.pid = child.pid or 0

    @property
    def returncode(self) -> int | None:
        return self._child.exitcode

    def send_signal(self, signal_number: int) -> None:
        if self.returncode is None:
            os.kill(self.pid, signal_number)

    def terminate(self) -> None:
        self._child.terminate()

    async def wait(self) -> int:
        while self.returncode is None:  # noqa: ASYNC110 (multiprocessing has no awaitable join)
            await asyncio.sleep(0.02)
        return self.returncode


def _run_launcher(arguments: Sequence[str], environment: Mapping[str, str], log_path: Path) -> None:
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(log_path.parent)
    with log_path.open("ab") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    launch.main(arguments)
