"""A fake Letterboxd server on the loopback interface, and builders for its RSS feeds."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from email.utils import formatdate
from html import escape
from time import gmtime, strftime
from zlib import crc32

from aiohttp import web

from core.catalogue.film import Film


class FeedSite:
    def __init__(self) -> None:
        self.url = ""
        self.feeds: dict[str, bytes] = {}
        """The RSS document to serve for each username."""

    async def handle_feed_request(self, request: web.Request) -> web.StreamResponse:
        if (data := self.feeds.get(request.match_info["username"])) is None:
            return web.Response(status=404)
        etag = f'"{crc32(data)}"'
        if request.headers.get("If-None-Match") == etag:
            return web.Response(status=304)
        return web.Response(body=data, content_type="application/rss+xml", headers={"ETag": etag})

    @asynccontextmanager
    async def serve(self) -> AsyncIterator[None]:
        app = web.Application()
        app.router.add_get("/{username}/rss/", self.handle_feed_request)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
            yield
        finally:
            await runner.cleanup()


def build_feed(items: Iterable[str]) -> bytes:
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<rss version="2.0" '
        'xmlns:letterboxd="https://letterboxd.com" xmlns:tmdb="https://themoviedb.org">'
        f"<channel><title>Letterboxd</title>{''.join(items)}</channel></rss>"
    ).encode()


def build_feed_item(
    number: int, film: Film, stars: float | None, timestamp: int, review: str = "", **tags: object
) -> str:
    """Return the RSS `<item>` element for one diary entry.

    `review` is HTML. `tags` adds or overrides elements, with `_` for `:` in their names.
    """
    fields = {
        "guid": f"letterboxd-{'review' if review else 'watch'}-{number}",
        "pubDate": formatdate(timestamp),
        "letterboxd_watchedDate": strftime("%Y-%m-%d", gmtime(timestamp)),
        "letterboxd_filmTitle": film.title,
        "letterboxd_filmYear": film.year,
        "letterboxd_memberRating": stars,
        "tmdb_movieId": film.tmdb_id,
        "description": review or strftime("<p>Watched on %A %B %d, %Y.</p>", gmtime(timestamp)),
    } | tags
    values_by_tag = {name.replace("_", ":"): value for name, value in fields.items() if value}
    elements = (f"<{name}>{escape(str(value))}</{name}>" for name, value in values_by_tag.items())
    return f"<item>{''.join(elements)}</item>"
