"""The fake Discord's REST handlers, with its rules for acknowledgements and message nonces."""

import asyncio
import json
import time
from collections import defaultdict

from aiohttp import BodyPartReader, web
from cachetools import FIFOCache

from tests.support.loopback import payloads
from tests.support.loopback.exchange import Exchange, Message
from tests.support.loopback.payloads import EPHEMERAL, LOADING, Json

REPLY, DEFERRED_REPLY, DEFERRED_UPDATE, UPDATE, CHOICES, FORM = 4, 5, 6, 7, 8, 9
UNKNOWN_MESSAGE, UNKNOWN_WEBHOOK, UNKNOWN_INTERACTION, ALREADY_ACKNOWLEDGED = (
    10008,
    10015,
    10062,
    40060,
)
MAX_LIVE_TOKENS = 20_000


class ApiError(Exception):
    def __init__(self, status: int, code: int) -> None:
        self.status, self.code = status, code


class RestApi:
    """The REST state and request handlers. Each handler returns the response's JSON body."""

    def __init__(self) -> None:
        self.exchanges = FIFOCache[str, Exchange](MAX_LIVE_TOKENS)
        self.channels = defaultdict[int, dict[int, Message]](dict)
        """Each channel's public messages, oldest first."""
        self.nonce_seconds = 120.0
        self._posted = asyncio.Event()
        self._nonces: dict[str, tuple[float, Message]] = {}

    async def wait_for_post(self) -> None:
        """Wait for the next channel post. This returns before the bot receives the response."""
        await self._posted.wait()

    async def handle_callback(self, request: web.Request) -> Json:
        body = await _read_json_body(request)
        exchange = self.exchanges.get(request.match_info["token"])
        if exchange is None or exchange.is_late:
            raise ApiError(404, UNKNOWN_INTERACTION)
        if exchange.acknowledged_at is not None:
            raise ApiError(400, ALREADY_ACKNOWLEDGED)
        exchange.acknowledged_at = time.monotonic()
        kind, data = body["type"], body.get("data") or {}
        interaction: Json = {"id": exchange.payload["id"], "type": exchange.payload["type"]}
        resource: Json = {"type": kind}
        if kind in (REPLY, DEFERRED_REPLY):
            exchange.original = self._create_reply(exchange, data)
            interaction["response_message_id"] = exchange.original.payload["id"]
        if kind in (REPLY, UPDATE):
            assert exchange.original
            exchange.original.apply_body(data)
            exchange.record_response(exchange.original)
            resource["message"] = exchange.original.payload
        elif kind == DEFERRED_REPLY:
            assert exchange.original
            exchange.original.payload["flags"] |= LOADING
        elif kind == CHOICES:
            exchange.choices = data["choices"]
            exchange.record_response()
        elif kind == FORM:
            exchange.record_response(Message(data))
        return {"interaction": interaction, "resource": resource}

    async def handle_followup(self, request: web.Request) -> Json:
        exchange, body = self._get_acknowledged_exchange(request), await _read_json_body(request)
        message = exchange.original
        if not (message and message.payload["flags"] & LOADING):
            message = self._create_reply(exchange, body)
        message.apply_body(body)
        exchange.record_response(message)
        return message.payload

    async def handle_original_message(self, request: web.Request) -> Json:
        exchange = self._get_acknowledged_exchange(request)
        if (message := exchange.original) is None:
            raise ApiError(404, UNKNOWN_MESSAGE)
        await self._edit_or_delete(request, message)
        if request.method == "PATCH" and message.payload["components"]:
            exchange.record_response(message)
        elif message.text == "Posted in the channel." and not exchange.answers:
            # A deferred public reply is posted as a separate message just before this edit.
            posts = self.channels[int(message.payload["channel_id"])].values()
            exchange.record_response(next(post for post in reversed(posts) if not post.private))
        return message.payload

    async def handle_create_message(self, request: web.Request) -> Json:
        channel_id, body = int(request.match_info["channel"]), await _read_json_body(request)
        if body.get("enforce_nonce") and (nonce_entry := self._nonces.get(body["nonce"])):
            sent_at, message = nonce_entry
            if time.monotonic() - sent_at < self.nonce_seconds:
                return message.payload
        message = Message(payloads.build_message(channel_id))
        message.apply_body(body)
        self.channels[channel_id][message.id] = message
        if "nonce" in body:
            self._nonces[body["nonce"]] = time.monotonic(), message
        self._posted.set()
        self._posted.clear()
        await asyncio.sleep(0)
        return message.payload

    async def handle_channel_message(self, request: web.Request) -> Json:
        channel = self.channels[int(request.match_info["channel"])]
        if (message := channel.get(int(request.match_info["message"]))) is None:
            raise ApiError(404, UNKNOWN_MESSAGE)
        await self._edit_or_delete(request, message)
        return message.payload

    async def handle_history(self, request: web.Request) -> list[Json]:
        query = request.query
        after, before = int(query.get("after", 0)), int(query.get("before", 2**64))
        limit = int(query.get("limit", 50))
        channel = self.channels[int(request.match_info["channel"])]
        messages = [
            message.payload
            for message_id, message in channel.items()
            if after < message_id < before
        ]
        return (messages[:limit] if "after" in query else messages[-limit:])[::-1]

    async def _edit_or_delete(self, request: web.Request, message: Message) -> None:
        if request.method == "PATCH":
            message.apply_body(await _read_json_body(request))
            message.edit_count += 1
        elif request.method == "DELETE":
            self.channels[int(message.payload["channel_id"])].pop(message.id, None)

    def _get_acknowledged_exchange(self, request: web.Request) -> Exchange:
        exchange = self.exchanges.get(request.match_info["token"])
        if exchange is None or exchange.acknowledged_at is None:
            raise ApiError(404, UNKNOWN_WEBHOOK)
        return exchange

    def _create_reply(self, exchange: Exchange, body: Json) -> Message:
        interaction = exchange.payload
        channel_id = int(interaction["channel"]["id"])
        payload = payloads.build_message(channel_id)
        payload["flags"] = (body.get("flags") or 0) & EPHEMERAL
        origin = {
            "id": interaction["id"],
            "type": interaction["type"],
            "user": interaction["member"]["user"],
        }
        message = Message(payload | {"interaction_metadata": origin})
        if not message.private:
            self.channels[channel_id][message.id] = message
        return message


async def _read_json_body(request: web.Request) -> Json:
    """Return the JSON body of `request`, discarding any multipart file attachments."""
    if request.content_type != "multipart/form-data":
        return json.loads(await request.read())
    body: Json = {}
    async for part in await request.multipart():
        assert isinstance(part, BodyPartReader)
        content = await part.read()
        if part.name == "payload_json":
            body = json.loads(content)
    return body
