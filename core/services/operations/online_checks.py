"""The connectivity checks of `matinee doctor --online`, one for each external film source."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing
from datetime import UTC, datetime
from urllib.parse import urlsplit

from config.errors import SettingsError
from config.settings import Settings
from core.catalogue.links import Link
from core.errors import ErrorCode, MatineeError
from core.runtime.lookups import create_tmdb_client, create_wikidata_client
from core.services.operations.doctor import CheckResult
from core.sources.contact import describe_contact_problem
from core.sources.http_client import UnavailableError
from core.sources.movielens.download import fetch_content_length
from core.sources.tmdb import TmdbClient
from core.sources.wikidata.action_api import WikidataClient
from core.sources.wikidata.pages import list_pages
from core.sources.wikidata.queries import build_details_query
from core.sources.wikidata.sparql_endpoint import Endpoint, QueryError

OnlineCheck = Callable[[Settings], Awaitable[str]]

_MATRIX_LINK = Link("tt0133093")
_FILM_NOT_FOUND_MESSAGE = "It answered, but does not know The Matrix. Check {}."


async def run_online_checks(
    settings: Settings, extra_checks: Mapping[str, OnlineCheck]
) -> list[CheckResult]:
    checks: dict[str, OnlineCheck] = {
        **extra_checks,
        "MovieLens": _check_movielens,
        "Wikidata's facts": _check_sparql_endpoints,
        "Wikidata's search": _check_wikidata_search,
        "TMDB": _check_tmdb,
    }
    results = []
    for name, check in checks.items():
        try:
            results.append(CheckResult(name, True, await check(settings)))
        except (MatineeError, SettingsError, UnavailableError) as error:
            results.append(CheckResult(name, False, str(error)))
    return results


async def _check_movielens(settings: Settings) -> str:
    size_bytes = await asyncio.to_thread(fetch_content_length, str(settings.catalog_url))
    return (
        f"offers a file of {size_bytes:,} bytes" if size_bytes else "offers a file of unknown size"
    )


async def _check_sparql_endpoints(settings: Settings) -> str:
    if not settings.sparql_urls:
        return "not asked: MATINEE_SPARQL_URL is off"
    results: list[str] = []
    for url in settings.sparql_urls:
        host = urlsplit(url).hostname
        try:
            return " ".join([*results, f"{host}: {await _send_page_query_twice(url, settings)}"])
        except QueryError as error:
            results.append(f"{host}: {error}")
    raise MatineeError(" ".join(results), ErrorCode.SERVICE_UNAVAILABLE)


async def _send_page_query_twice(url: str, settings: Settings) -> str:
    """Send a real page query twice: the first tests the timeout, and the second the rate limit."""
    query = build_details_query(list_pages(datetime.now(UTC).year)[0].selection)
    results = []
    async with aclosing(Endpoint(url, settings.contact)) as endpoint:
        for ordinal in ("first", "second"):
            started_at = time.monotonic()
            try:
                row_count = (await endpoint.send_query(query)).row_count
            except UnavailableError as error:
                message = f"{error} at the {ordinal} query."
                if not error.retry_after_seconds:
                    raise QueryError(message) from None
                # Do not raise `QueryError`: a rate limit must not trigger the fallback endpoint.
                advice = describe_contact_problem(settings.contact) or ""
                message += f" Retry-After is {error.retry_after_seconds:.0f} s. {advice}"
                raise MatineeError(message.strip(), ErrorCode.SERVICE_UNAVAILABLE) from None
            if not row_count:
                raise QueryError("It answered, but has no recent films. Check MATINEE_SPARQL_URL.")
            results.append(f"{row_count:,} rows in {time.monotonic() - started_at:.1f} s")
    return f"a query for recent films gave {', then '.join(results)}"


async def _check_wikidata_search(settings: Settings) -> str:
    if not settings.lookups:
        return "not asked: MATINEE_LOOKUPS is false"
    async with aclosing(create_wikidata_client(settings, time.monotonic)) as service:
        films = await WikidataClient(service).search_by_links([_MATRIX_LINK])
    if not films:
        raise MatineeError(
            _FILM_NOT_FOUND_MESSAGE.format("MATINEE_WIKIDATA_URL"), ErrorCode.SERVICE_UNAVAILABLE
        )
    return f"{_MATRIX_LINK.imdb_id} is {films[0].label}"


async def _check_tmdb(settings: Settings) -> str:
    if not (settings.lookups and settings.tmdb_api_key):
        return "not asked: it needs TMDB_API_KEY, and MATINEE_LOOKUPS on"
    async with aclosing(
        create_tmdb_client(settings, settings.tmdb_api_key, time.monotonic)
    ) as service:
        link = await TmdbClient(service).convert_link(_MATRIX_LINK)
    if link is None:
        raise MatineeError(
            _FILM_NOT_FOUND_MESSAGE.format("MATINEE_TMDB_URL"), ErrorCode.SERVICE_UNAVAILABLE
        )
    return f"{_MATRIX_LINK.imdb_id} is its film {link.tmdb_id}"
