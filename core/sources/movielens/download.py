"""Downloading a MovieLens zip and checking it against a checksum."""

import hashlib
import re
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import NamedTuple
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from core.errors import ErrorCode, MatineeError

GROUPLENS_HOST = "files.grouplens.org"
ML_32M_SHA256 = "e4a68655d7386b8f95f2f2424b2ff975dfdd15ffd59e0d864a14dca43e99d6ee"
MAX_DOWNLOAD_BYTES = 2 * 2**30
READ_TIMEOUT_SECONDS = 60.0
_CHUNK_BYTES = 2**18


class _Checksum(NamedTuple):
    algorithm: str
    digest: str

    def matches(self, path: Path) -> bool:
        hasher = hashlib.new(self.algorithm, usedforsecurity=False)
        with path.open("rb") as file:
            return hashlib.file_digest(file, lambda: hasher).hexdigest() == self.digest


def download_file(url: str, target: Path, report_progress: Callable[[float], None]) -> None:
    """Download `url` to `target` and verify its checksum, or raise `MatineeError`.

    The download is skipped if `target` already has the expected checksum. `report_progress`
    receives the completed fraction, from 0 to 1.
    """
    expected = _get_expected_checksum(url)
    if target.exists() and expected.matches(target):
        return
    with target.open("wb") as file:
        for chunk in _iter_chunks(url, report_progress):
            file.write(chunk)
    if not expected.matches(target):
        raise MatineeError(
            f"The download from {_get_hostname(url)} does not match its checksum.",
            ErrorCode.DOWNLOAD_FAILED,
        )


def fetch_content_length(url: str) -> int | None:
    """Return the Content-Length of `url` in bytes, or None if absent. The body is not read."""
    with _translate_network_errors(url), _open_url(url) as response:
        return response.length


def _get_expected_checksum(url: str) -> _Checksum:
    """Return the checksum that the file at `url` must have.

    The checksum of GroupLens's ml-32m is pinned, because one from the same server would detect
    corruption but not substitution. A URL that the operator chose uses the `.md5` file next to it,
    or the pinned checksum if there is none.
    """
    url_parts, pinned_checksum = urlsplit(url), _Checksum("sha256", ML_32M_SHA256)
    if url_parts.hostname == GROUPLENS_HOST and url_parts.path.endswith("/ml-32m.zip"):
        return pinned_checksum
    with _translate_network_errors(url):
        try:
            with _open_url(url_parts._replace(path=f"{url_parts.path}.md5").geturl()) as response:
                digest_match = re.search(rb"\b[0-9a-f]{32}\b", response.read(_CHUNK_BYTES).lower())
        except HTTPError as error:
            if error.code != HTTPStatus.NOT_FOUND:
                raise
            error.close()
            digest_match = None
    return _Checksum("md5", digest_match[0].decode()) if digest_match else pinned_checksum


def _iter_chunks(url: str, report_progress: Callable[[float], None]) -> Iterator[bytes]:
    with _translate_network_errors(url), _open_url(url) as response:
        expected_bytes, received_bytes = response.length or 0, 0
        while chunk := response.read(_CHUNK_BYTES):
            received_bytes += len(chunk)
            if max(expected_bytes, received_bytes) > MAX_DOWNLOAD_BYTES:
                raise MatineeError(
                    f"The file at {_get_hostname(url)} is over the limit of "
                    f"{MAX_DOWNLOAD_BYTES >> 30} GiB.",
                    ErrorCode.FILE_TOO_LARGE,
                )
            report_progress(received_bytes / expected_bytes if expected_bytes else 0.0)
            yield chunk
    if received_bytes < expected_bytes:
        raise MatineeError(
            f"The download from {_get_hostname(url)} broke off after "
            f"{received_bytes:,} of {expected_bytes:,} bytes.",
            ErrorCode.DOWNLOAD_FAILED,
        )


def _open_url(url: str) -> HTTPResponse:
    request = Request(url, headers={"User-Agent": "Matinee"})
    response: HTTPResponse = urlopen(request, timeout=READ_TIMEOUT_SECONDS)
    return response


@contextmanager
def _translate_network_errors(url: str) -> Iterator[None]:
    """Convert HTTP, TLS and socket errors to a `MatineeError` with a one-line message."""
    try:
        yield
    except HTTPError as error:
        error.close()
        raise MatineeError(
            f"{_get_hostname(url)} answered with status {error.code}.", ErrorCode.DOWNLOAD_FAILED
        ) from None
    except (OSError, HTTPException) as error:
        cause = error.reason if isinstance(error, URLError) else error
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise MatineeError(
                f"The certificate of {_get_hostname(url)} cannot be trusted "
                f"({cause.verify_message}). Try later, or pass a copy of the zip with --from.",
                ErrorCode.DOWNLOAD_FAILED,
            ) from None
        reason = " ".join(str(getattr(cause, "strerror", None) or cause).split())
        raise MatineeError(
            f"The download from {_get_hostname(url)} failed: {reason}.", ErrorCode.DOWNLOAD_FAILED
        ) from None


def _get_hostname(url: str) -> str | None:
    return urlsplit(url).hostname
