"""Atomic file writes: even after a crash, a path has the old file or the complete new one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replace_atomically(target: Path, permissions: int = 0o666) -> Iterator[Path]:
    """Yield an empty temporary file, which is synced and renamed to `target` if the block succeeds.

    Its name is always `<target>.partial`, so the next write removes one left by a killed process.
    Concurrent writers of one `target` therefore need a lock. The umask applies to `permissions`.
    """
    temporary_path = target.with_name(f"{target.name}.partial")
    try:
        temporary_path.unlink(missing_ok=True)
        temporary_path.touch(mode=permissions)
        yield temporary_path
        with temporary_path.open("r+b") as file:
            os.fsync(file.fileno())
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)
