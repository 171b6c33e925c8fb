"""The client for members' Letterboxd RSS feeds, with serialized requests and backoff."""

import asyncio
import logging
import re
from hashlib import sha256
from http import HTTPStatus
from typing import NamedTuple

import aiohttp

from config.settings import Settings
from core.durations import DAY
from core.errors import ErrorCode, MatineeError
from core.formats.exports.feed import MAX_FEED_BYTES, is_feed
from core.models.diaries import CacheValidators, FeedErrorKind
from core.models.requester import Clock
from core.sources.http_client import Backoff, build_user_agent, parse_retry_after, read_body

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10.0
REQUEST_INTERVAL_SECONDS = 0.5
"""The minimum time between the starts of two consecutive requests."""
INITIAL_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS = 120, 7680
MAX_RETRY_AFTER_SECONDS = DAY

_USERNAME_PATTERN = re.compile(
    r"<?(?:(?:https?://)?(?:www\.)?letterboxd\.com/(\w{2,32})(?:[/?#]\S*)?|@?(\w{2,32})/?)>?",
    re.ASCII | re.IGNORECASE,
)
_ERROR_MESSAGES = {
    FeedErrorKind.MISSING: (
        "Letterboxd has no public diary under that name. Was the account renamed?"
    ),
    FeedErrorKind.REFUSED: "Letterboxd is turning me away for now.",
    FeedErrorKind.UNREACHABLE: "Letterboxd is not answering for now.",
    FeedErrorKind.UNREADABLE: "Letterboxd sent a feed that is cut off, too large or unreadable.",
}


class FeedError(MatineeError):
    def __init__(self, error_kind: FeedErrorKind) -> None:
        super().__init__(describe_feed_error(error_kind), ErrorCode.FEED_UNAVAILABLE)
        self.kind = error_kind


class FeedResponse(NamedTuple):
    validators: CacheValidators
    data: bytes | None
    """The response body, or None if the feed has not changed."""


def describe_feed_error(error_kind: FeedErrorKind) -> str:
    return _ERROR_MESSAGES[error_kind]


def parse_username(text: str) -> str:
    """Return the lower-case username in a name or profile URL, or raise `MatineeError`."""
    if not (match := _USERNAME_PATTERN.fullmatch(text.strip())):
        raise MatineeError(
            f"“{text}” is no Letterboxd username. Give the name in your profile's address, "
            "which has only letters, digits and _, or that whole address.",
            ErrorCode.INVALID_OPTION,
        )
    return (match[1] or match[2]).lower()


class FeedClient:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        self._request_lock = asyncio.Lock()
        self._next_request_time = 0.0
        self._backoff = Backoff(clock, INITIAL_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS)
        self._last_error_kind = FeedErrorKind.REFUSED

    @property
    def backoff_until(self) -> int:
        """The Unix time at which the backoff ends."""
        return int(self._backoff.retry_at)

    async def fetch_feed(self, username: str, cached_validators: CacheValidators) -> FeedResponse:
        """Fetch the feed of `username` with a conditional request based on `cached_validators`.

        Raise `FeedError` if the request fails or a backoff is active, and `MatineeError` if feeds
        are disabled or `username` is invalid.
        """
        if not self._settings.feeds:
            raise MatineeError(
                "Whoever runs me has turned diaries off. /import still works.",
                ErrorCode.FEATURE_DISABLED,
            )
        base_url = str(self._settings.letterboxd_url).rstrip("/")
        url, loop = f"{base_url}/{parse_username(username)}/rss/", asyncio.get_running_loop()
        async with self._request_lock:
            if self._backoff.remaining_seconds:
                raise FeedError(self._last_error_kind)
            await asyncio.sleep(
                min(self._next_request_time - loop.time(), REQUEST_INTERVAL_SECONDS)
            )
            self._next_request_time = loop.time() + REQUEST_INTERVAL_SECONDS
            try:
                response = await self._request_feed(url, cached_validators)
            except aiohttp.ClientError, TimeoutError:
                raise self._record_failure(FeedErrorKind.UNREACHABLE) from None
            self._backoff.record_success()
            return response

    async def _request_feed(self, url: str, cached_validators: CacheValidators) -> FeedResponse:
        headers = {
            "User-Agent": build_user_agent(self._settings.contact),
            "If-None-Match": cached_validators.etag,
            "If-Modified-Since": cached_validators.last_modified,
        }
        async with aiohttp.request(
            "GET",
            url,
            headers={name: value for name, value in headers.items() if value},
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS),
        ) as response:
            if response.status == HTTPStatus.NOT_MODIFIED:
                return FeedResponse(cached_validators, None)
            self._require_success(response)
            if (data := await read_body(response, MAX_FEED_BYTES)) is None:
                raise FeedError(FeedErrorKind.UNREADABLE)
        if not is_feed(data):  # A bot challenge page would block all feeds, so back off.
            raise (
                self._record_failure(FeedErrorKind.REFUSED)
                if data
                else FeedError(FeedErrorKind.UNREADABLE)
            )
        etag, modified = (_get_header(response, name) for name in ("ETag", "Last-Modified"))
        validators = CacheValidators(etag, modified, sha256(data).hexdigest())
        return FeedResponse(
            validators, None if validators.digest == cached_validators.digest else data
        )

    def _require_success(self, response: aiohttp.ClientResponse) -> None:
        retry_after_seconds = parse_retry_after(response) or 0
        if response.status in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
            raise self._record_failure(FeedErrorKind.REFUSED, retry_after_seconds)
        if response.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise self._record_failure(FeedErrorKind.UNREACHABLE, retry_after_seconds)
        if response.status != HTTPStatus.OK:
            raise FeedError(FeedErrorKind.MISSING)

    def _record_failure(
        self, error_kind: FeedErrorKind, retry_after_seconds: float = 0
    ) -> FeedError:
        seconds = max(self._backoff.next_delay_seconds, retry_after_seconds)
        seconds = int(min(seconds, MAX_RETRY_AFTER_SECONDS))
        self._backoff.record_failure(seconds)
        self._last_error_kind = error_kind
        log.warning(
            "%s No feed is fetched for %d seconds.", describe_feed_error(error_kind), seconds
        )
        return FeedError(error_kind)


def _get_header(response: aiohttp.ClientResponse, name: str) -> str | None:
    """Return the header's value, or None unless it is printable ASCII that can be sent back."""
    value = response.headers.get(name, "")
    return value if value.isascii() and value.isprintable() else None
