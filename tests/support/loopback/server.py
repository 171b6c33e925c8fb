"""The fake Discord's HTTP server: routes, token authentication and failure injection."""

import asyncio
import json
import re
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp import web

from tests.support.loopback import payloads
from tests.support.loopback.exchange import TIMEOUT_SECONDS, Exchange, Message
from tests.support.loopback.gateway import Gateway
from tests.support.loopback.payloads import Json
from tests.support.loopback.rest import ApiError, RestApi

TOKEN = "only-the-loopback.discord.accepts-this-token"
RETRY_AFTER_SECONDS = 0.1

Handler = Callable[[web.Request], Awaitable[object]]


def generate_server_ids(count: int) -> range:
    return range(2 * 10**17, 2 * 10**17 + 10 * count, 10)


@dataclass
class _InjectedFailure:
    pattern: re.Pattern[str]
    status: int
    code: int
    times: int
    applied: bool


class FakeDiscord:
    def __init__(self, servers: Sequence[int]) -> None:
        self.servers = servers
        self.url = ""
        self.gateway = Gateway(servers)
        self.rest = RestApi()
        self.commands: list[Json] = []
        self.uploads: dict[str, bytes] = {}
        self.error_status_counts = Counter[int]()
        """The number of responses with each HTTP status of 400 or more."""
        self._failures: list[_InjectedFailure] = []
        self._events: dict[str, Json] = {}

    def deliver(self, payload: Json, source_message: Message | None = None) -> Exchange:
        """Dispatch an interaction. `source_message` is the message whose component was used."""
        exchange = self.rest.exchanges[payload["token"]] = Exchange(payload, source_message)
        self.gateway.dispatch("INTERACTION_CREATE", payload)
        return exchange

    def list_posts(self, server_id: int) -> list[Message]:
        """Return the public messages in the server, oldest first."""
        return [*self.rest.channels[payloads.get_channel_id(server_id)].values()]

    async def wait_for_post(self, server_id: int, *texts: str) -> Message:
        """Wait for a public message that contains all of `texts`, and return it."""
        async with asyncio.timeout(TIMEOUT_SECONDS):
            while True:
                for post in reversed(self.list_posts(server_id)):
                    if all(text in post for text in texts):
                        return post
                await self.rest.wait_for_post()

    def inject_failure(
        self, pattern: str, status: int, *, code: int = 0, times: int = 1, applied: bool = False
    ) -> None:
        """Fail the next `times` requests whose "METHOD /path" matches the regex `pattern`.

        If `applied` is true they still take effect, which simulates a lost response.
        """
        self._failures.append(_InjectedFailure(re.compile(pattern), status, code, times, applied))

    def build_app(self) -> web.Application:
        app, rest = web.Application(client_max_size=2**25), self.rest
        app.router.add_get("/gateway", self.gateway.serve)
        app.router.add_get("/uploads/{id}/{name}", self._download)
        routes: dict[str, Handler] = {
            "POST /interactions/{id}/{token}/callback": rest.handle_callback,
            "POST /webhooks/{app}/{token}": rest.handle_followup,
            "* /webhooks/{app}/{token}/messages/@original": rest.handle_original_message,
            "GET /channels/{channel}": self._handle_channel,
            "POST /channels/{channel}/messages": rest.handle_create_message,
            "GET /channels/{channel}/messages": rest.handle_history,
            "* /channels/{channel}/messages/{message}": rest.handle_channel_message,
            "GET /guilds/{server}/members/{user}": self._handle_member,
            "GET /guilds/{server}/scheduled-events": self._list_events,
            "* /guilds/{server}/scheduled-events{event:.*}": self._handle_event,
            "GET /users/@me": self._handle_login,
            "GET /oauth2/applications/@me": self._handle_application,
            "GET /gateway/bot": self._handle_gateway_url,
            "PUT /applications/{app}/commands": self._handle_command_sync,
        }
        for route, handler in routes.items():
            method, path = route.split()
            app.router.add_route(method, f"/api{path}", self._wrap_json_handler(handler))
        return app

    def _wrap_json_handler(
        self, handler: Handler
    ) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def serve(request: web.Request) -> web.Response:
            try:
                if self._failures and (failure := self._consume_failure(request)):
                    await (handler(request) if failure.applied else request.read())
                    raise ApiError(failure.status, failure.code)
                status, body = 200, await handler(request)
            except ApiError as error:
                self.error_status_counts[error.status] += 1
                status = error.status
                body = {
                    "code": error.code,
                    "message": "Refused",
                    "retry_after": RETRY_AFTER_SECONDS,
                }
            except ConnectionError:  # The bot was killed in the middle of its request.
                status, body = 400, {}
            # discord.py needs this exact content type, and treats a 429 without Via as a ban.
            headers = {"Content-Type": "application/json", "Via": "loopback"}
            return web.Response(status=status, body=json.dumps(body).encode(), headers=headers)

        return serve

    def _consume_failure(self, request: web.Request) -> _InjectedFailure | None:
        for failure in self._failures:
            if failure.times and failure.pattern.search(f"{request.method} {request.path}"):
                failure.times -= 1
                return failure
        return None

    async def _handle_login(self, request: web.Request) -> Json:
        if request.headers.get("Authorization") != f"Bot {TOKEN}":
            raise ApiError(401, 0)
        return payloads.build_user(payloads.BOT_ID)

    async def _handle_application(self, request: web.Request) -> Json:
        return payloads.build_application()

    async def _handle_gateway_url(self, request: web.Request) -> Json:
        return {"url": f"ws://{request.host}/gateway", "shards": 1, "session_start_limit": {}}

    async def _handle_command_sync(self, request: web.Request) -> list[Json]:
        self.commands = await request.json()
        return []

    async def _handle_channel(self, request: web.Request) -> Json:
        return payloads.build_channel(int(request.match_info["channel"]))

    async def _handle_member(self, request: web.Request) -> Json:
        return payloads.build_member(int(request.match_info["user"]))

    async def _handle_event(self, request: web.Request) -> Json:
        event = {
            "id": request.match_info["event"].strip("/") or str(payloads.generate_snowflake()),
            "guild_id": request.match_info["server"],
            "name": "",
            "entity_type": 3,
            "privacy_level": 2,
            "status": 1,
            "scheduled_start_time": None,
        }
        event = self._events.setdefault(event["id"], event)
        event.update(await request.json() if request.can_read_body else {})
        return self._events.pop(event["id"]) if request.method == "DELETE" else event

    async def _list_events(self, request: web.Request) -> list[Json]:
        return [e for e in self._events.values() if e["guild_id"] == request.match_info["server"]]

    async def _download(self, request: web.Request) -> web.Response:
        return web.Response(body=self.uploads.pop(request.match_info["id"]))


@asynccontextmanager
async def serve_discord(servers: int = 1) -> AsyncIterator[FakeDiscord]:
    """Serve a `FakeDiscord` with `servers` servers on a free port of 127.0.0.1."""
    discord = FakeDiscord(generate_server_ids(servers))
    runner = web.AppRunner(discord.build_app(), access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=4096).start()
        discord.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        yield discord
    finally:
        await runner.cleanup()
