"""A worker process that runs each call with a timeout and a memory limit.

Parsing a workbook of one kilobyte can allocate gigabytes, and native code can be interrupted only
by killing its process.
"""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from pathlib import Path
from pickle import PicklingError
lazy import resource  # Windows lacks it.

import pebble

from core.errors import ErrorCode, MatineeError

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 60
MAX_MEMORY_BYTES = 500_000_000
"""The limit for the whole process; the largest import uses about half. Only Linux enforces it."""
NICENESS = 10

# Calls have no side effects, so the worker needs almost no grace period before it is killed.
pebble.CONSTS.term_timeout = 0.1


class WorkerAbortedError(MatineeError):
    """The call exceeded the timeout or the memory limit, or the worker process died."""

    def __init__(self, message: str) -> None:
        super().__init__(message, ErrorCode.RESOURCE_EXHAUSTED)


class LimitedProcess:
    """A worker process that starts on the first call, and exits on `close` or with its parent."""

    def __init__(self, max_memory_bytes: int = MAX_MEMORY_BYTES) -> None:
        self._max_memory_bytes = max_memory_bytes
        # A fork would copy the locks that the parent's other threads hold.
        context = multiprocessing.get_context("spawn")
        self._pool = pebble.ProcessPool(
            max_workers=1, initializer=_initialize_worker, context=context
        )

    @property
    def is_usable(self) -> bool:
        return self._pool.active

    def submit[T](self, function: Callable[[], T]) -> Future[T]:
        """Schedule `function`, which must be picklable.

        Wait for the result inside `translate_worker_errors`.
        """
        return self._pool.schedule(
            _call_with_memory_limit, (function, self._max_memory_bytes), timeout=TIMEOUT_SECONDS
        )

    def close(self) -> None:
        self._pool.stop()  # type: ignore[no-untyped-call]
        self._pool.join()


def call_within_limits[T](function: Callable[[], T], subject: str, max_memory_bytes: int) -> T:
    """Call `function` in the current worker process or, outside a worker, in a new one.

    `subject` names the input in the message of `WorkerAbortedError`. `max_memory_bytes` cannot
    raise a memory limit that the process already has.
    """
    if multiprocessing.parent_process():
        return _call_with_memory_limit(function, max_memory_bytes)
    process = LimitedProcess(max_memory_bytes)
    try:
        with translate_worker_errors(subject):
            return process.submit(function).result()
    finally:
        process.close()


@contextmanager
def translate_worker_errors(subject: str) -> Iterator[None]:
    """Convert a timeout, memory error or worker crash to a `WorkerAbortedError` about `subject`."""
    advice = "If it is a workbook, save its table as CSV."
    memory_message = f"{subject} needs more memory than the limit allows. {advice}"
    try:
        yield
    except TimeoutError:
        raise WorkerAbortedError(
            f"{subject} takes more than {TIMEOUT_SECONDS} seconds, which is the limit. {advice}"
        ) from None
    except MemoryError:
        raise WorkerAbortedError(memory_message) from None
    # A panic in Rust code raises an exception that cannot be pickled.
    except (pebble.ProcessExpired, BrokenExecutor, PicklingError) as error:
        exit_code = getattr(error, "exitcode", None)
        if exit_code == -signal.SIGABRT:  # Rust aborts when an allocation fails.
            raise WorkerAbortedError(memory_message) from None
        log.error("The worker process exited with code %s: %s", exit_code, error)
        raise WorkerAbortedError(
            f"{subject} was cut short, and nothing changed. Try again."
        ) from None


def _initialize_worker() -> None:
    # A service manager sends SIGTERM to both processes, and the bot waits for running calls.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # Exceptions reach the parent with their traceback, so native code's stderr is discarded.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    if sys.platform != "win32":
        os.nice(NICENESS)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would hold members' data.


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call_with_memory_limit[T](function: Callable[[], T], max_memory_bytes: int) -> T:
    if sys.platform != "linux":
        return function()
    pages = Path("/proc/self/statm").read_text().split()
    resident_bytes, reserved_bytes = (
        int(pages[field]) * resource.getpagesize() for field in (1, 5)
    )
    original_limits = soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    # RLIMIT_DATA counts reserved memory, and libraries reserve far more than they use.
    limit_bytes = reserved_bytes + max_memory_bytes - resident_bytes
    if soft == resource.RLIM_INFINITY or limit_bytes < soft:
        resource.setrlimit(resource.RLIMIT_DATA, (limit_bytes, hard))
    try:
        return function()
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, original_limits)
