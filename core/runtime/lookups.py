"""Film look-ups on Wikidata and TMDB, with timeouts and a TTL cache of results."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Hashable
from typing import Any

from cachetools import TTLCache
from pydantic import SecretStr

from config.settings import Settings
from core.catalogue.film import Film
from core.catalogue.links import Link, convert_slug_to_title, parse_link
from core.durations import HOUR
from core.sources.http_client import JsonHttpClient, RateLimit, UnavailableError, build_user_agent
from core.sources.tmdb import Details, TmdbClient, build_credentials
from core.sources.wikidata.action_api import MAX_RESULTS, WikidataClient, get_rate_limit
from core.titles.parsing import split_year

log = logging.getLogger(__name__)


SEARCH_TIMEOUT_SECONDS = 1.5
DETAILS_TIMEOUT_SECONDS = 0.8
"""Shorter than the search timeout, because a film's card is usable without the details."""
CACHE_SIZE = 2000
CACHE_TTL_SECONDS = 6 * HOUR
MAX_QUERY_LENGTH = 200


class FilmLookupClient:
    """Returns the results that arrive before the timeout. A failed request is only logged."""

    def __init__(self, settings: Settings, clock: Callable[[], float] = time.monotonic) -> None:
        self._cache = TTLCache[Hashable, asyncio.Task[Any]](CACHE_SIZE, CACHE_TTL_SECONDS, clock)
        self._incomplete_queries = TTLCache[Link | str, None](CACHE_SIZE, CACHE_TTL_SECONDS, clock)
        self._services: list[JsonHttpClient] = []
        self._wikidata: WikidataClient | None = None
        self._tmdb: TmdbClient | None = None
        if not settings.lookups:
            return
        self._services.append(create_wikidata_client(settings, clock))
        self._wikidata = WikidataClient(self._services[-1])
        if settings.tmdb_api_key:
            log.info(
                "TMDB is in use. Its terms restrict use with chatbots and with machine learning: "
                "see https://www.themoviedb.org/api-terms-of-use"
            )
            self._services.append(create_tmdb_client(settings, settings.tmdb_api_key, clock))
            self._tmdb = TmdbClient(self._services[-1])

    async def search_films(self, text: str) -> list[Film]:
        """Search for `text`, which is a title, a title and year, or a link.

        The returned films have id 0, and all their metadata comes from Wikidata.
        """
        wikidata, tmdb = self._wikidata, self._tmdb
        query = _normalize_query(text)
        if wikidata is None or not query:
            return []
        tasks = [self._get_or_start_task(("wikidata", query), _search_wikidata, wikidata, query)]
        if tmdb:
            tasks.append(
                self._get_or_start_task(("tmdb", query), _search_via_tmdb, tmdb, wikidata, query)
            )
        results = await _collect_results(tasks, SEARCH_TIMEOUT_SECONDS)
        if len(results) < len(tasks):
            self._incomplete_queries[query] = None
        else:
            self._incomplete_queries.pop(query, None)
        films = list(dict.fromkeys(film for result in results for film in result))
        if isinstance(query, str) and (year := split_year(query)[1]):
            films.sort(key=lambda film: min(abs((film.year or 0) - year), 2))
        return films[:MAX_RESULTS]

    def was_search_incomplete(self, text: str) -> bool:
        """Return True if a request of the last `search_films(text)` failed or timed out."""
        return _normalize_query(text) in self._incomplete_queries

    async def fetch_details(
        self, film: Film, region: str, timeout_seconds: float = DETAILS_TIMEOUT_SECONDS
    ) -> Details | None:
        """Return TMDB's details of `film`, or None if they are unavailable within the timeout.

        They are for display only, together with `Details.credits`. `region` is a country code,
        such as `GB`.
        """
        if self._tmdb is None:
            return None
        task = self._get_or_start_task((film, region), self._tmdb.fetch_details, film, region)
        return next(iter(await _collect_results([task], timeout_seconds)), None)

    async def close(self) -> None:
        self._wikidata = self._tmdb = None
        tasks = list(self._cache.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for service in self._services:
            await service.aclose()

    def _get_or_start_task[T](
        self, key: Hashable, request: Callable[..., Awaitable[T]], *args: Any
    ) -> asyncio.Task[T]:
        """Return the cached task for `key`, or start `request(*args)` if it is absent or failed.

        Caching the task lets concurrent callers share one request, and keeps a result that
        arrives after the timeout.
        """
        task = self._cache.get(key)
        if task is None or (task.done() and not _has_succeeded(task)):
            task = self._cache[key] = asyncio.ensure_future(request(*args))
            task.add_done_callback(_log_failure)
        return task


def create_wikidata_client(settings: Settings, clock: Callable[[], float]) -> JsonHttpClient:
    return JsonHttpClient(
        "Wikidata",
        str(settings.wikidata_url),
        headers={"User-Agent": build_user_agent(settings.contact)},
        params={"format": "json"},
        rate_limit=get_rate_limit(settings.contact),
        clock=clock,
    )


def create_tmdb_client(
    settings: Settings, api_key: SecretStr, clock: Callable[[], float]
) -> JsonHttpClient:
    headers, params = build_credentials(api_key.get_secret_value().strip())
    return JsonHttpClient(
        "TMDB",
        str(settings.tmdb_url),
        headers={"User-Agent": build_user_agent(), **headers},
        params=params,
        rate_limit=RateLimit(20, seconds=1),
        clock=clock,
    )


def _normalize_query(text: str) -> Link | str:
    return parse_link(text) or " ".join(
        convert_slug_to_title(text)[:MAX_QUERY_LENGTH].lower().split()
    )


async def _search_wikidata(wikidata: WikidataClient, query: Link | str) -> list[Film]:
    if isinstance(query, Link):
        return await wikidata.search_by_links([query])
    title, year = split_year(query)
    films = await wikidata.search_by_text(query)
    return await wikidata.search_by_text(title) if year and not films else films


async def _search_via_tmdb(
    tmdb: TmdbClient, wikidata: WikidataClient, query: Link | str
) -> list[Film]:
    """Find matching film ids on TMDB, and return Wikidata's records for them."""
    if isinstance(query, Link):
        link = await tmdb.convert_link(query)
        return await wikidata.search_by_links([link] if link else [])
    return await wikidata.search_by_links((await tmdb.search(*split_year(query)))[:MAX_RESULTS])


async def _collect_results[T](tasks: list[asyncio.Task[T]], timeout_seconds: float) -> list[T]:
    await asyncio.wait(tasks, timeout=timeout_seconds)
    return [task.result() for task in tasks if task.done() and _has_succeeded(task)]


def _has_succeeded(task: asyncio.Task[Any]) -> bool:
    return not task.cancelled() and task.exception() is None


def _log_failure(task: asyncio.Task[Any]) -> None:
    error = None if task.cancelled() else task.exception()
    if error and not isinstance(error, UnavailableError):
        log.error("A look-up failed.", exc_info=error)
    elif error and error.args:
        log.warning("%s; backing off before the next request.", error)
