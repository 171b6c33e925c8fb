"""An HTTP client for one JSON web service, and the backoff and size limit that clients share."""

import asyncio
from collections import deque
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from importlib.metadata import version
from math import inf
from typing import NamedTuple

import aiohttp
from pydantic import BaseModel, ValidationError

TIMEOUT_SECONDS = 6.0
MAX_CONNECTIONS = 3  # Wikimedia's limit on concurrent requests.
MAX_RESPONSE_BYTES = 8 * 2**20
_MARGIN_SECONDS = 0.001
BACKOFF_SECONDS = 30.0
"""The delay after a failed request whose response has no Retry-After header."""
UNAUTHORIZED_BACKOFF_SECONDS = 600.0


class UnavailableError(Exception):
    """The service gave no usable response. Without a message, no request was sent."""

    def __init__(
        self,
        message: str = "",
        *,
        status: int | None = None,
        retry_after_seconds: float | None = None,
        is_incomplete: bool = False,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after_seconds = retry_after_seconds
        self.is_incomplete = is_incomplete
        """Whether the response timed out, was truncated or exceeded the size limit."""


class Backoff:
    """Exponential backoff: the delay doubles with each consecutive failure, up to `max_seconds`."""

    def __init__(
        self, clock: Callable[[], float], initial_seconds: float, max_seconds: float
    ) -> None:
        self._clock = clock
        self._initial_seconds = initial_seconds
        self._max_seconds = max_seconds
        self.next_delay_seconds = initial_seconds
        self.retry_at = 0.0

    @property
    def remaining_seconds(self) -> float:
        return max(0.0, self.retry_at - self._clock())

    def record_failure(self, delay_seconds: float | None = None) -> None:
        """Postpone the next request by `delay_seconds`, or by `next_delay_seconds` if None."""
        if delay_seconds is None:
            delay_seconds = self.next_delay_seconds
        self.retry_at = max(self.retry_at, self._clock() + delay_seconds)
        self.next_delay_seconds = min(2 * self.next_delay_seconds, self._max_seconds)

    def record_success(self) -> None:
        self.next_delay_seconds = self._initial_seconds


class RateLimit(NamedTuple):
    """At most so many requests within any span of so many seconds."""

    """A sliding-window limit of `requests` requests in any period of `seconds` seconds."""
    requests: int
    seconds: float


def build_user_agent(contact: str = "") -> str:
    comment = "; ".join(filter(None, ["self-hosted Discord film-club bot", contact]))
    return f"Matinee/{version('matinee')} ({comment})"


class JsonHttpClient:
    """An HTTP client with a rate limit, a timeout, and backoff after failures.

    It neither queues nor retries. A request raises `UnavailableError` if it fails, or immediately
    if `seconds_to_wait` is positive.
    """

    def __init__(
        self,
        name: str,
        url: str,
        *,
        headers: Mapping[str, str],
        params: Mapping[str, str],
        rate_limit: RateLimit,
        clock: Callable[[], float],
        timeout_seconds: float | None = None,
        backoff: Backoff | None = None,
        max_response_bytes: int = MAX_RESPONSE_BYTES,
    ) -> None:
        self._name = name
        self._url = url.rstrip("/")
        self._headers = headers
        self._params = params
        self._rate_limit = rate_limit
        self._clock = clock
        self._timeout_seconds = timeout_seconds or TIMEOUT_SECONDS
        self._max_response_bytes = max_response_bytes
        self._request_times = deque[float](maxlen=rate_limit.requests)
        self._backoff = backoff or Backoff(clock, BACKOFF_SECONDS, BACKOFF_SECONDS)
        self._session: aiohttp.ClientSession | None = None

    @property
    def seconds_to_wait(self) -> float:
        """The time until the rate limit and the backoff allow the next request, or 0."""
        is_limit_reached = len(self._request_times) == self._rate_limit.requests
        next_allowed_at = (
            self._request_times[0] + self._rate_limit.seconds + _MARGIN_SECONDS
            if is_limit_reached
            else -inf
        )
        return max(next_allowed_at - self._clock(), self._backoff.remaining_seconds)

    async def get[ResponseModel: BaseModel](
        self, path: str, params: Mapping[str, str], response_model: type[ResponseModel]
    ) -> ResponseModel | None:
        """Send a GET request and return the parsed body, or None if the status is 404."""
        return await self._request("GET", path, params, None, response_model)

    async def post[ResponseModel: BaseModel](
        self, form: Mapping[str, str], response_model: type[ResponseModel]
    ) -> ResponseModel:
        """Send `form` in a POST request and return the parsed body. Status 404 is a failure."""
        if (parsed_response := await self._request("POST", "", {}, form, response_model)) is None:
            raise self._record_failure("answered with status 404", status=HTTPStatus.NOT_FOUND)
        return parsed_response

    async def aclose(self) -> None:
        if self._session is not None:
            await self._session.close()

    async def _request[ResponseModel: BaseModel](
        self,
        method: str,
        path: str,
        params: Mapping[str, str],
        form: Mapping[str, str] | None,
        response_model: type[ResponseModel],
    ) -> ResponseModel | None:
        if self.seconds_to_wait:
            raise UnavailableError
        self._request_times.append(self._clock())
        if self._session is None:
            self._session = aiohttp.ClientSession(
                headers=self._headers,
                timeout=aiohttp.ClientTimeout(total=self._timeout_seconds),
                connector=aiohttp.TCPConnector(limit=MAX_CONNECTIONS),
            )
        url, query = self._url + path, {**self._params, **params}
        try:
            async with self._session.request(method, url, params=query, data=form) as response:
                return await self._parse_response(response, response_model)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            # Report only the error's type: its message can contain the URL, and thus an API key.
            raise self._record_failure(
                f"could not be asked ({type(error).__name__})",
                is_incomplete=isinstance(error, TimeoutError | aiohttp.ClientPayloadError),
            ) from None

    async def _parse_response[ResponseModel: BaseModel](
        self, response: aiohttp.ClientResponse, response_model: type[ResponseModel]
    ) -> ResponseModel | None:
        status, delay_seconds = response.status, parse_retry_after(response)
        if status == HTTPStatus.NOT_FOUND:
            return None
        if status == HTTPStatus.UNAUTHORIZED:
            self._backoff.record_failure(UNAUTHORIZED_BACKOFF_SECONDS)
            raise UnavailableError(f"{self._name} refused the API key", status=status)
        if status != HTTPStatus.OK:
            raise self._record_failure(f"answered with status {status}", delay_seconds, status)
        body = await read_body(response, self._max_response_bytes)
        if body is None:
            raise self._record_failure("sent a response that is too large", is_incomplete=True)
        try:
            parsed_response = response_model.model_validate_json(body)
        except ValidationError:  # Wikidata's errors come with status 200.
            raise self._record_failure(
                "sent an error, or a cut-off or unknown answer", delay_seconds, is_incomplete=True
            ) from None
        self._backoff.record_success()
        return parsed_response

    def _record_failure(
        self,
        problem: str,
        retry_after_seconds: float | None = None,
        status: int | None = None,
        *,
        is_incomplete: bool = False,
    ) -> UnavailableError:
        self._backoff.record_failure(retry_after_seconds)
        return UnavailableError(
            f"{self._name} {problem}",
            status=status,
            retry_after_seconds=retry_after_seconds,
            is_incomplete=is_incomplete,
        )


async def read_body(response: aiohttp.ClientResponse, max_bytes: int) -> bytes | None:
    """Return the body, or None as soon as it reaches `max_bytes`."""
    try:
        await response.content.readexactly(max_bytes)
    except asyncio.IncompleteReadError as end_of_body:
        return end_of_body.partial
    return None


def parse_retry_after(response: aiohttp.ClientResponse) -> float | None:
    """Return the delay in seconds. The header holds a number of seconds or an HTTP date."""
    header = response.headers.get("Retry-After", "")
    try:
        if header.isdecimal():
            return float(header)
        return max(0.0, (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds())
    except ValueError, TypeError:
        return None
