"""The disk cache of Wikidata facts: one CSV file per page, with the columns of facts.csv.

The modification time of a page's file is the time of its last complete fetch.
"""

import logging
import os
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from core.atomic_write import replace_atomically
from core.catalogue.fact_rows import FACT_COLUMNS, validate_facts
from core.durations import DAY
from core.sources.wikidata.pages import TV_PAGE_PREFIX, Page, Stage, list_pages

log = logging.getLogger(__name__)

RESUME_WINDOW_SECONDS = DAY
"""After an unfinished run, pages of recent films that are younger than this are skipped."""
OLDER_PAGE_TTL_SECONDS = 90 * DAY
STALE_AFTER_SECONDS = 14 * DAY
MAX_RETRY_AFTER_SECONDS = 7 * DAY

_FETCHED_AT_COLUMN = "fetched"


class StoredFacts(NamedTuple):
    """The validated fact rows of all stored pages."""

    films: pd.DataFrame
    tv_series: pd.DataFrame


class FetchStatus(NamedTuple):
    recent_fetched_at: int | None
    """The Unix time of the last complete fetch of recent films, or None if there was none."""
    is_stale: bool
    pending_stages: list[Stage]
    """The stages that have a page which was never fetched completely."""


class PageStore:
    """The page files. Rows are added or replaced, never deleted, so no response removes a film."""

    def __init__(self, catalogue_dir: Path) -> None:
        self._directory = catalogue_dir / "wikidata"
        self._unfinished_marker = self._directory / "unfinished"
        self._retry_marker = self._directory / "retry-at"

    def begin_run(self, now: float) -> list[Page]:
        """Mark a run as unfinished and return the due pages. The caller holds the fetch lock."""
        recent_ttl_seconds = RESUME_WINDOW_SECONDS if self._unfinished_marker.exists() else 0
        self._directory.mkdir(exist_ok=True)
        self._unfinished_marker.touch()
        for path in self._directory.glob("*.csv"):
            _read_page(path)  # Deletes a damaged file.

        def is_due(page: Page) -> bool:
            fetched_at = _get_modified_at(self._get_path(page))
            ttl_seconds = recent_ttl_seconds if page.is_recent else OLDER_PAGE_TTL_SECONDS
            return fetched_at is None or abs(now - fetched_at) >= ttl_seconds

        return list(filter(is_due, _list_current_pages(now)))

    def finish_run(self) -> None:
        self._unfinished_marker.unlink()

    def get_retry_at(self, urls: Iterable[str], now: float) -> float | None:
        """Return the Unix time at which a stored Retry-After for `urls` ends, or None if past."""
        retry_at = _get_modified_at(self._retry_marker)
        if retry_at is None or not 0 < retry_at - now <= MAX_RETRY_AFTER_SECONDS:
            return None
        return retry_at if self._retry_marker.read_bytes() in map(str.encode, urls) else None

    def set_retry_at(self, url: str, retry_at: float, now: float) -> None:
        self._retry_marker.write_bytes(url.encode())
        retry_at = int(min(retry_at, now + MAX_RETRY_AFTER_SECONDS))
        os.utime(self._retry_marker, (retry_at, retry_at))

    def save_page(
        self, page: Page, rows: Iterable[Mapping[str, str]], now: float, *, is_complete: bool
    ) -> None:
        """Merge `rows` into the file of `page`.

        If `is_complete` is False, they go to a separate file so that the page stays due.
        """
        path = self._get_path(page)
        if not is_complete:
            path = path.with_stem(f"{page.name}-incomplete")
        table = pd.DataFrame([*rows], columns=FACT_COLUMNS)
        fetched_at = datetime.fromtimestamp(now, UTC)
        table[_FETCHED_AT_COLUMN] = fetched_at.isoformat(timespec="microseconds")
        with replace_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            _select_latest_rows([*_read_page(path), table]).to_csv(file, index=False)
        os.utime(path, (now, now))

    def read_facts(self) -> StoredFacts:
        """Return the most recently fetched row of each item.

        An item can be in several pages, for example after its release date has changed.
        """
        tables = [
            rows.assign(is_tv=path.name.startswith(TV_PAGE_PREFIX))
            for path in sorted(self._directory.glob("*.csv"))
            for rows in _read_page(path)
        ]
        empty = pd.DataFrame(columns=[*FACT_COLUMNS, _FETCHED_AT_COLUMN, "is_tv"], dtype="str")
        rows = _select_latest_rows(tables or [empty])
        is_tv = rows["is_tv"].astype(bool)
        return StoredFacts(rows.loc[~is_tv, FACT_COLUMNS], rows.loc[is_tv, FACT_COLUMNS])

    def get_version(self) -> dict[Path, float | None]:
        """Return a value that changes whenever a page is saved."""
        return {path: _get_modified_at(path) for path in self._directory.glob("*.csv")}

    def has_started(self) -> bool:
        return self._directory.exists()

    def count_missing_pages(self, now: float) -> int:
        """Return the number of pages that were never fetched completely."""
        return sum(not self._get_path(page).exists() for page in _list_current_pages(now))

    def get_status(self, now: float) -> FetchStatus:
        """Return the fetch status. It reads only file times, so every command can call it."""
        times = {page: _get_modified_at(self._get_path(page)) for page in _list_current_pages(now)}
        recent_at = next(time for page, time in times.items() if page.stage is Stage.RECENT)
        return FetchStatus(
            recent_fetched_at=None if recent_at is None else int(recent_at),
            is_stale=recent_at is None or now - recent_at > STALE_AFTER_SECONDS,
            pending_stages=[*dict.fromkeys(page.stage for page in times if times[page] is None)],
        )

    def _get_path(self, page: Page) -> Path:
        return self._directory / f"{page.name}.csv"


def _list_current_pages(now: float) -> list[Page]:
    return list_pages(datetime.fromtimestamp(now, UTC).year)


def _get_modified_at(path: Path) -> float | None:
    try:
        return path.stat().st_mtime
    except OSError:
        return None


def _select_latest_rows(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Return each item's latest row, sorted by item so that the fetch order has no effect."""
    rows = pd.concat(tables, ignore_index=True).sort_values(["wikidata_id", _FETCHED_AT_COLUMN])
    return rows.drop_duplicates("wikidata_id", keep="last")


def _read_page(path: Path) -> list[pd.DataFrame]:
    """Return a list with the validated table at `path`, in which absent facts are NaN.

    The list is empty if the file is missing, empty or corrupt. A corrupt file is deleted.
    """

    def require_valid(cells: pd.Series, is_valid: pd.Series, problem: str) -> None:
        if not is_valid.all():
            raise ValueError(f"{cells.name} {problem}")

    try:
        rows = pd.read_csv(path, dtype=str, keep_default_na=False)
        fetched_at = rows[_FETCHED_AT_COLUMN]
        return [validate_facts(rows, require_valid).join(fetched_at)] if len(rows) else []
    except FileNotFoundError:
        return []
    except (KeyError, ValueError) as error:
        reason = " ".join(str(error).split())[:100]
        log.warning("%s is damaged (%s), so it is fetched again.", path, reason)
        path.unlink(missing_ok=True)
        return []
