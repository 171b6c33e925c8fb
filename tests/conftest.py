import asyncio
import csv
import gc
import io
import multiprocessing
import os
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pebble
import pytest
from filelock import FileLock
from hypothesis import settings

from core.errors import ErrorCode, MatineeError

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# Stopping a worker process takes up to two of pebble's poll intervals, by default 0.1 s each.
pebble.CONSTS.sleep_unit = 0.02

RAM_DISK = Path("/dev/shm")
PRELOADED_MODULES = [
    "__main__",
    "tests.support.loopback.forked_process",
    "bot.cli.app",
    "bot.runner",
    "core.services.diaries.jobs",
    "core.services.imports.imports",
    "core.services.sheets.jobs",
    "feedparser",
    "pandas",
]


def pytest_configure():
    """Avoid the costs of disk writes and of context switches, which every transaction incurs."""
    # Under the default policy, a database thread that wakes preempts the holder of the GIL, only to
    # wait for it. Threads and child processes inherit the policy.
    if hasattr(os, "SCHED_BATCH"):
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    if os.access(RAM_DISK, os.W_OK) and shutil.disk_usage(RAM_DISK).free > 2**30:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(RAM_DISK))


def pytest_collection_finish():
    """Collect garbage less often. `gc.freeze` would break Hypothesis's check for referrers."""
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def reference():
    """Return the directory of third-party reference files, which are never committed."""
    directory = os.environ.get("MATINEE_REFERENCE_DIR")
    if not directory:
        pytest.skip("MATINEE_REFERENCE_DIR is not set")
    return Path(directory).resolve()


@pytest.fixture(scope="session")
def fitted_starter(tmp_path_factory, worker_id):
    """Return a catalogue directory with the fitted starter, shared by all test workers."""
    from core.datasets.store import load_installed_dataset

    base = tmp_path_factory.getbasetemp()
    directory = (base if worker_id == "master" else base.parent) / "fitted-starter"
    with FileLock(f"{directory}.lock"):
        load_installed_dataset(directory)
    return directory


@pytest.fixture(scope="session")
def dataset(request, fitted_starter):
    """Return the starter, or the reference dataset if marked `with_reference_catalogue`."""
    from core.datasets.store import load_installed_dataset

    if hasattr(request, "param"):
        return request.getfixturevalue("reference_dataset")
    return load_installed_dataset(fitted_starter)


@pytest.fixture(scope="session")
def reference_dataset(reference, tmp_path_factory, worker_id):
    """Return the 38,000 films of `reference-catalogue.zip`, fitted once for all workers."""
    from core.datasets.store import fit_dataset, install_dataset, load_full_dataset

    base = tmp_path_factory.getbasetemp()
    directory = (base if worker_id == "master" else base.parent) / "fitted-reference"
    directory.mkdir(exist_ok=True)
    with FileLock(f"{directory}.lock"):
        if not any(directory.iterdir()):
            fitted = fit_dataset(reference / "data" / "reference-catalogue.zip")
            install_dataset(directory, fitted.catalogue, fitted.community, fitted.name)
        return load_full_dataset(directory)


@pytest.fixture(scope="session")
def template_database(tmp_path_factory):
    """Return the path of an empty, fully migrated database, to copy instead of migrating."""
    from core.storage.engine.database import open_database

    path = tmp_path_factory.mktemp("template") / "matinee.db"

    async def migrate_database():
        async with open_database(path):
            pass

    asyncio.run(migrate_database(), loop_factory=asyncio.EventLoop)
    return path


@pytest.fixture(scope="session")
def shared_catalogue_view(dataset):
    """Return a view of `dataset` without retitled films, shared to reuse cached properties."""
    from core.catalogue.title_overrides import RetitledCatalogue

    return RetitledCatalogue.from_catalogue(dataset.catalogue, {})


@pytest.fixture
def shared_starter(dataset, shared_catalogue_view, monkeypatch):
    """Make all bots share one in-memory copy of the immutable starter instead of reloading it."""
    from core.catalogue.title_overrides import RetitledCatalogue
    from core.datasets.store import STARTER_KEY, get_installed_key, load_installed_dataset
    from core.runtime import active_dataset

    def load(directory):
        return (
            dataset
            if get_installed_key(directory) == STARTER_KEY
            else load_installed_dataset(directory)
        )

    create_view = RetitledCatalogue.from_catalogue

    def get_view(catalogue, titles_by_imdb_id):
        if catalogue is dataset.catalogue and not titles_by_imdb_id:
            return shared_catalogue_view
        return create_view(catalogue, titles_by_imdb_id)

    monkeypatch.setattr(active_dataset, "load_installed_dataset", load)
    monkeypatch.setattr(RetitledCatalogue, "from_catalogue", get_view)


@pytest.fixture
def data_dir(tmp_path, fitted_starter, shared_starter, monkeypatch):
    """Return a temporary data directory, isolated from the developer's settings and network."""
    directory = tmp_path / "matinee-data"
    # Linking is safe, because the program replaces dataset files and never modifies them.
    shutil.copytree(
        fitted_starter,
        directory / "catalogue",
        ignore=shutil.ignore_patterns("*.lock"),
        copy_function=os.link,
    )
    for name in [*os.environ]:
        if name.startswith(("MATINEE_", "DISCORD_", "TMDB_")) and name != "MATINEE_REFERENCE_DIR":
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MATINEE_DATA_DIR", str(directory))
    monkeypatch.setenv("MATINEE_AUTO_CATALOG", "false")
    monkeypatch.setenv("MATINEE_LOOKUPS", "false")
    monkeypatch.setenv("MATINEE_SPARQL_URL", "off")
    monkeypatch.setenv("MATINEE_FEEDS", "false")
    monkeypatch.setenv("MATINEE_LETTERBOXD_URL", "http://127.0.0.1:9")
    return directory


@pytest.fixture(autouse=True)
def forked_workers(monkeypatch):
    """Fork each child process from a server that has already imported `PRELOADED_MODULES`."""
    if "forkserver" in multiprocessing.get_all_start_methods():
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(PRELOADED_MODULES)
        monkeypatch.setattr(multiprocessing, "get_context", lambda _method=None: context)


@dataclass
class CliResult:
    exit_code: int
    stdout: str
    stderr: str
    error_code: ErrorCode | None

    @property
    def rows(self):
        assert self.exit_code == 0, self.stderr
        return list(csv.DictReader(io.StringIO(self.stdout)))


@pytest.fixture
def matinee(data_dir, monkeypatch, capsys):
    """Return a function that runs the command line in-process."""
    from bot.cli.app import main

    def run(*args):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["matinee", *map(str, args)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        cause = exit_info.value.__cause__
        error_code = cause.code if isinstance(cause, MatineeError) else None
        return CliResult(exit_info.value.code or 0, *capsys.readouterr(), error_code)

    return run
