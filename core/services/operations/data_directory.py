"""The data directory's process lock, and the heartbeat file used for health checks."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from core.errors import ErrorCode, MatineeError

HEARTBEAT_INTERVAL_SECONDS = 20
MAX_MISSED_HEARTBEATS = 3


@contextmanager
def lock_data_directory(data_dir: Path) -> Iterator[None]:
    """Lock `data_dir/matinee.lock`, or raise `MatineeError` if it is already locked.

    The operating system releases the lock when the process exits, even after a crash.
    """
    data_dir.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(data_dir / "matinee.lock").acquire(blocking=False)
    except Timeout:
        raise MatineeError(
            f"A bot is running on {data_dir}. Stop it first, or set another MATINEE_DATA_DIR.",
            ErrorCode.ALREADY_RUNNING,
        ) from None
    with lock:
        try:
            yield
        finally:
            _get_heartbeat_path(data_dir).unlink(missing_ok=True)


def write_heartbeat(data_dir: Path) -> None:
    _get_heartbeat_path(data_dir).touch()


def has_recent_heartbeat(data_dir: Path) -> bool:
    file = _get_heartbeat_path(data_dir)
    return (
        file.exists()
        and abs(time.time() - file.stat().st_mtime)
        < HEARTBEAT_INTERVAL_SECONDS * MAX_MISSED_HEARTBEATS
    )


def _get_heartbeat_path(data_dir: Path) -> Path:
    return data_dir / "heartbeat"
