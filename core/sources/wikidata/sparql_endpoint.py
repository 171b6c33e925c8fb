"""The client for one SPARQL endpoint: sequential queries with rate limit, retry and backoff."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import NamedTuple

from core.durations import HOUR
from core.errors import ErrorCode, MatineeError
from core.sources.http_client import (
    Backoff,
    JsonHttpClient,
    RateLimit,
    UnavailableError,
    build_user_agent,
)
from core.sources.wikidata.results import QueryResponse

TIMEOUT_SECONDS = 70.0
"""Longer than the service's own query timeout of 60 seconds."""
MAX_RESPONSE_BYTES = 40 * 2**20
INITIAL_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS = 5.0, 60.0
MAX_ATTEMPTS = 3
MAX_THROTTLED_ATTEMPTS = 5
MAX_SLEEP_SECONDS = HOUR
"""A longer Retry-After ends the run, and is stored for the next one."""
THROTTLED_INTERVAL_SECONDS = 61.0
"""Wikimedia has limited clients without a contact to one query a minute."""

_RATE_LIMIT = RateLimit(200, seconds=60)  # Wikimedia's limit is 240.
_TIMEOUT_STATUSES = {
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.TOO_MANY_REQUESTS,  # QLever's status for a timeout, without Retry-After.
    HTTPStatus.INTERNAL_SERVER_ERROR,  # Blazegraph's status for a timeout.
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.GATEWAY_TIMEOUT,
}


class Timer(NamedTuple):
    """The source of Unix time and of delays, which a simulation replaces together."""

    get_time: Callable[[], float]
    sleep: Callable[[float], Awaitable[None]]


SYSTEM_TIMER = Timer(time.time, asyncio.sleep)


class QueryError(MatineeError):
    """A query failed in every attempt."""

    def __init__(self, message: str) -> None:
        super().__init__(message, ErrorCode.SERVICE_UNAVAILABLE)


class QueryTimeoutError(QueryError):
    """A query timed out, or its response was truncated or too large. A smaller one may succeed."""


class ThrottledError(MatineeError):
    """The endpoint allows no query before the Unix time `retry_at`."""

    def __init__(self, message: str, retry_at: float) -> None:
        super().__init__(message, ErrorCode.RATE_LIMITED)
        self.retry_at = retry_at


class Endpoint:
    def __init__(
        self, url: str, contact: str, timer: Timer = SYSTEM_TIMER, interval_seconds: float = 0
    ) -> None:
        """Create a client that starts its queries at least `interval_seconds` apart."""
        self._timer = timer
        self._interval_seconds = interval_seconds
        self._last_query_at: float | None = None
        self._http_client = JsonHttpClient(
            "The query service",
            url,
            headers={
                "User-Agent": build_user_agent(contact),
                "Accept": "application/sparql-results+json",
            },
            params={},
            rate_limit=_RATE_LIMIT,
            clock=timer.get_time,
            timeout_seconds=TIMEOUT_SECONDS,
            backoff=Backoff(timer.get_time, INITIAL_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS),
            max_response_bytes=MAX_RESPONSE_BYTES,
        )

    async def run_query(self, query: str, *, retry_timeouts: bool = True) -> QueryResponse:
        """Send `query`, with retries, and return the response.

        Raises:
            QueryTimeoutError: The query timed out and `retry_timeouts` is False.
            QueryError: The query failed `MAX_ATTEMPTS` times.
            ThrottledError: A Retry-After exceeded `MAX_SLEEP_SECONDS`, or the query was throttled
                `MAX_THROTTLED_ATTEMPTS` times.
        """
        failure_count = throttled_count = 0
        while True:
            try:
                return await self.send_query(query)
            except UnavailableError as error:
                if delay_seconds := error.retry_after_seconds:
                    throttled_count += 1
                    self._handle_throttling(error, delay_seconds, throttled_count)
                    continue
                failure_count += 1
                is_timeout = error.is_incomplete or error.status in _TIMEOUT_STATUSES
                if is_timeout and not retry_timeouts:
                    raise QueryTimeoutError(f"{error}.") from None
                if failure_count == MAX_ATTEMPTS:
                    raise QueryError(f"{error}.") from None

    async def send_query(self, query: str) -> QueryResponse:
        """Wait for the interval and the backoff, then send `query` once."""
        if self._last_query_at is not None:
            elapsed_seconds = max(0.0, self._timer.get_time() - self._last_query_at)
            await self._timer.sleep(max(0.0, self._interval_seconds - elapsed_seconds))
        while delay_seconds := self._http_client.seconds_to_wait:
            await self._timer.sleep(delay_seconds)
        self._last_query_at = self._timer.get_time()
        return await self._http_client.post({"query": query}, QueryResponse)

    async def aclose(self) -> None:
        await self._http_client.aclose()

    def _handle_throttling(
        self, error: UnavailableError, delay_seconds: float, throttled_count: int
    ) -> None:
        if delay_seconds > MAX_SLEEP_SECONDS or throttled_count == MAX_THROTTLED_ATTEMPTS:
            message = f"{error} and Retry-After: {delay_seconds:.0f}."
            raise ThrottledError(message, self._timer.get_time() + delay_seconds) from None
        if error.status == HTTPStatus.TOO_MANY_REQUESTS:
            # Lengthen the interval. At the same rate, every second query would be throttled.
            interval_seconds = min(
                self._interval_seconds + delay_seconds, THROTTLED_INTERVAL_SECONDS
            )
            self._interval_seconds = interval_seconds
