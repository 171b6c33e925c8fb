"""Catalogue updates from MovieLens and Wikidata.

An update is atomic: the installed catalogue is unchanged until the final rename. Each source has
its own file lock, so the two sources are updated independently.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from config.settings import Settings
from core.catalogue.catalogue import Catalogue
from core.datasets.fitting import ProgressCallback
from core.datasets.installation import install_facts, install_source
from core.datasets.store import load_installed_dataset
from core.errors import ErrorCode, MatineeError
from core.sources.movielens.download import download_file
from core.sources.wikidata.page_store import PageStore
from core.sources.wikidata.refresh import Refresh
from core.sources.wikidata.sparql_endpoint import SYSTEM_TIMER, Timer

MOVIELENS_LOCK, WIKIDATA_LOCK = "update.lock", "wikidata.lock"
_RETAINED_SUFFIX = ".refit.zip"


def update_catalogue(
    catalogue_dir: Path, source: Path | str, report_progress: ProgressCallback
) -> Catalogue:
    """Install the MovieLens data at `source`, joined with the facts that are already fetched.

    `source` is a local zip file or directory, or the URL of a zip file.
    """
    with _lock_source(catalogue_dir, MOVIELENS_LOCK):
        return _download_and_install(catalogue_dir, source, report_progress)


def update_facts(
    settings: Settings, report_progress: ProgressCallback, timer: Timer = SYSTEM_TIMER
) -> Catalogue:
    """Fetch the Wikidata pages that are due, and install each stage as soon as it completes.

    If the fetch fails, raise `MatineeError`. The completed stages stay installed.
    """
    if not settings.sparql_urls:
        raise MatineeError(
            "MATINEE_SPARQL_URL is off, so no facts can be fetched.", ErrorCode.FEATURE_DISABLED
        )
    catalogue_dir, is_installed = settings.catalogue_dir, False

    def install_stage() -> None:
        nonlocal is_installed
        install_facts(catalogue_dir, lambda *_: None)
        is_installed = True

    with _lock_source(catalogue_dir, WIKIDATA_LOCK):
        refresh = Refresh(
            settings, timer, lambda stage, progress: report_progress(f"Fetching {stage}", progress)
        )
        store = PageStore(catalogue_dir)
        missing_page_count = store.count_missing_pages(timer.get_time())
        failure = asyncio.run(refresh.run(install_stage))
        # Refit after any progress, so that one failing page does not block the other pages.
        if not failure or store.count_missing_pages(timer.get_time()) < missing_page_count:
            _refit_retained_source(catalogue_dir, report_progress)
        if failure:
            raise MatineeError(failure, ErrorCode.SERVICE_UNAVAILABLE)
        if not is_installed:  # The previous run was killed between its last page and its install.
            install_stage()
    return load_installed_dataset(catalogue_dir).catalogue


def update_all_sources(
    settings: Settings, report_progress: ProgressCallback
) -> tuple[Catalogue, str | None]:
    """Update both sources concurrently.

    Return the catalogue and the error message of the facts update, which is None on success.
    """
    catalogue_dir = settings.catalogue_dir

    def try_update_facts() -> str | None:
        try:
            if settings.sparql_urls:
                update_facts(settings, report_progress)
        except MatineeError as error:
            return str(error)
        return None

    # Unlike ThreadPoolExecutor's, these threads do not delay the exit after Ctrl+C.
    with ThreadPool(1) as pool:
        facts_result = pool.apply_async(try_update_facts)
        try:
            update_catalogue(catalogue_dir, str(settings.catalog_url), report_progress)
        except MatineeError as error:
            if not settings.sparql_urls:
                raise
            outcome = facts_result.get() or "The facts that were fetched are installed."
            raise MatineeError(f"{error} {outcome}", error.code) from error
        failure = facts_result.get()
    return load_installed_dataset(catalogue_dir).catalogue, failure


@contextmanager
def _lock_source(catalogue_dir: Path, lock_name: str) -> Iterator[None]:
    """Hold the file lock `lock_name`, and raise lock, I/O and memory errors as `MatineeError`."""
    try:
        catalogue_dir.mkdir(parents=True, exist_ok=True)
        with FileLock(catalogue_dir / lock_name, blocking=False):
            yield
    except Timeout:
        raise MatineeError(
            "Another update of the catalogue is running.", ErrorCode.ALREADY_RUNNING
        ) from None
    except OSError as error:
        raise MatineeError(
            f"The catalogue was not updated: {error.strerror} ({error.filename or catalogue_dir}).",
            ErrorCode.FILE_ACCESS_FAILED,
        ) from None
    except MemoryError:
        raise MatineeError(
            "The catalogue was not updated: it needs 1 GiB of memory.", ErrorCode.RESOURCE_EXHAUSTED
        ) from None


def _download_and_install(
    catalogue_dir: Path, source: Path | str, report_progress: ProgressCallback
) -> Catalogue:
    # This file remains only if the process is killed. The next update reuses or replaces it.
    download_path = catalogue_dir / "download.zip"
    try:
        if isinstance(source, Path):
            name = source.resolve().name.removesuffix(".zip")
            catalogue = install_source(catalogue_dir, source, name, report_progress)
            _delete_retained_source(catalogue_dir)
            return catalogue
        download_file(source, download_path, partial(report_progress, "Downloading"))
        name = PurePosixPath(urlsplit(source).path).name.removesuffix(".zip")
        return _install_download(catalogue_dir, download_path, name, report_progress)
    finally:
        download_path.unlink(missing_ok=True)


def _install_download(
    catalogue_dir: Path, archive: Path, name: str, report_progress: ProgressCallback
) -> Catalogue:
    """Install `archive`, and retain it for a refit if the first fetch of facts is incomplete."""
    store = PageStore(catalogue_dir)
    missing_page_count = store.count_missing_pages(time.time())
    catalogue = install_source(catalogue_dir, archive, name, report_progress)
    if missing_page_count and not store.count_missing_pages(time.time()):
        # The fetch finished during the fit, and could not take MOVIELENS_LOCK for the refit.
        return _install_download(catalogue_dir, archive, name, report_progress)
    retained_path = catalogue_dir / f"{name}{_RETAINED_SUFFIX}"
    if missing_page_count and store.has_started():
        archive.replace(retained_path)
        _delete_retained_source(catalogue_dir, except_path=retained_path)
    else:
        _delete_retained_source(catalogue_dir)
    return catalogue


def _refit_retained_source(catalogue_dir: Path, report_progress: ProgressCallback) -> None:
    """Refit the model from the retained MovieLens archive, if there is one.

    Do nothing while a MovieLens update holds the lock, because it checks for new facts itself.
    """
    with suppress(Timeout), FileLock(catalogue_dir / MOVIELENS_LOCK, blocking=False):
        if archive := next(catalogue_dir.glob(f"*{_RETAINED_SUFFIX}"), None):
            name = archive.name.removesuffix(_RETAINED_SUFFIX)
            try:
                _install_download(catalogue_dir, archive, name, report_progress)
            except MatineeError:  # A damaged archive must not fail every later update.
                archive.unlink(missing_ok=True)
                raise


def _delete_retained_source(catalogue_dir: Path, except_path: Path | None = None) -> None:
    for path in set(catalogue_dir.glob(f"*{_RETAINED_SUFFIX}")) - {except_path}:
        path.unlink()
