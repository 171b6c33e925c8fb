"""Refreshing the page store: fetching each due page, stage by stage, with a fallback endpoint."""

from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, aclosing
from datetime import UTC, datetime
from itertools import groupby
from urllib.parse import urlsplit

from config.settings import Settings
from core.sources.contact import is_valid_contact
from core.sources.wikidata.page_fetcher import check_endpoint, fetch_page
from core.sources.wikidata.page_store import PageStore
from core.sources.wikidata.pages import Page, Stage
from core.sources.wikidata.sparql_endpoint import (
    THROTTLED_INTERVAL_SECONDS,
    Endpoint,
    QueryError,
    ThrottledError,
    Timer,
)


class Refresh:
    """One run of the refresh. The caller holds the fetch lock."""

    def __init__(
        self, settings: Settings, timer: Timer, report_progress: Callable[[Stage, float], None]
    ) -> None:
        self._settings = settings
        self._timer = timer
        self._report_progress = report_progress
        self._store = PageStore(settings.catalogue_dir)
        self._endpoints: dict[str, Endpoint] = {}
        self._is_available: dict[str, bool] = {}
        """Availability by URL. A URL without an entry gets a health check before its next page."""
        self._errors: dict[str, str] = {}
        """The last error of each URL."""

    async def run(self, install_facts: Callable[[], None]) -> str | None:
        """Fetch the due pages, and call `install_facts` after each stage that stored rows.

        Return None if all were fetched, or else a message that says why some remain due.
        """
        now = self._timer.get_time()
        if retry_at := self._store.get_retry_at(self._settings.sparql_urls, now):
            time_text = f"{datetime.fromtimestamp(retry_at, UTC):%Y-%m-%d %H:%M} UTC"
            return f"The query service's Retry-After allows no query before {time_text}."
        due_pages = self._store.begin_run(now)
        completed_count = 0
        async with AsyncExitStack() as stack:
            for url in self._settings.sparql_urls:
                self._endpoints[url] = await stack.enter_async_context(aclosing(self._connect(url)))
            for stage, pages in groupby(due_pages, key=lambda page: page.stage):
                version = self._store.get_version()
                completed_count += await self._fetch_stage(stage, list(pages))
                if self._store.get_version() != version:
                    install_facts()
        if remaining_count := len(due_pages) - completed_count:
            summary = f"{remaining_count} of {len(due_pages)} pages are left for the next update."
            errors = [f"{urlsplit(url).hostname}: {error}" for url, error in self._errors.items()]
            return " ".join([*errors, summary])
        self._store.finish_run()
        return None

    def _connect(self, url: str) -> Endpoint:
        contact = self._settings.contact
        is_throttled = self._settings.uses_wikimedia_sparql and not is_valid_contact(contact)
        return Endpoint(
            url, contact, self._timer, THROTTLED_INTERVAL_SECONDS if is_throttled else 0
        )

    async def _fetch_stage(self, stage: Stage, pages: Sequence[Page]) -> int:
        """Return the number of pages that were fetched completely."""
        completed_count = 0
        self._report_progress(stage, 0)
        for page in pages:
            for url in self._endpoints:
                if await self._fetch_page(url, page):
                    completed_count += 1
                    self._report_progress(stage, completed_count / len(pages))
                    break
        return completed_count

    async def _fetch_page(self, url: str, page: Page) -> bool:
        """Fetch `page` from `url` and store its rows. Return True if the page is complete."""
        if self._is_available.get(url) is False:
            return False
        try:
            if url not in self._is_available:
                await check_endpoint(self._endpoints[url])
            rows, error = await fetch_page(self._endpoints[url], page.selection)
        except QueryError as check_error:
            self._errors[url], self._is_available[url] = str(check_error), False
            return False
        except ThrottledError as throttled:
            # The fallback has the same operator, so using it would evade the rate limit.
            self._is_available = dict.fromkeys(self._endpoints, False)
            self._errors[url] = str(throttled)
            self._store.set_retry_at(url, throttled.retry_at, self._timer.get_time())
            return False
        if rows or not error:
            self._store.save_page(page, rows, self._timer.get_time(), is_complete=not error)
        if error:
            self._errors[url] = str(error)
            self._is_available.pop(url, None)
        else:
            self._is_available[url] = True
        return not error
