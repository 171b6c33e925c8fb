"""The fake Discord's gateway: a websocket that dispatches events and supports resuming."""

import asyncio
import json
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from aiohttp import WSMsgType, web

from tests.support.loopback import payloads
from tests.support.loopback.payloads import Json

DISPATCH, HEARTBEAT, IDENTIFY, RESUME, HELLO, HEARTBEAT_ACK = 0, 1, 2, 6, 10, 11
REPLAY_BUFFER_SIZE = 1000


class _Connection:
    def __init__(self, request: web.Request) -> None:
        self.request = request
        self.frames = asyncio.Queue[str]()

    def send(self, op: int, data: Json | None = None) -> None:
        self.frames.put_nowait(json.dumps({"op": op, "d": data}))

    async def send_queued_frames(self, socket: web.WebSocketResponse) -> None:
        with suppress(ConnectionError):
            while True:
                await socket.send_str(await self.frames.get())


class Gateway:
    def __init__(self, servers: Sequence[int]) -> None:
        self.identify_count = 0
        self.resume_count = 0
        self.connected = asyncio.Event()
        self._servers = servers
        self._sequence = 0
        self._replay_buffer = deque[tuple[int, str]](maxlen=REPLAY_BUFFER_SIZE)
        self._connection: _Connection | None = None

    def dispatch(self, event: str, data: Json) -> None:
        """Send `event` if the bot is connected, and buffer it for replay on resume."""
        self._sequence += 1
        frame = json.dumps({"op": DISPATCH, "s": self._sequence, "t": event, "d": data})
        self._replay_buffer.append((self._sequence, frame))
        if self._connection:
            self._connection.frames.put_nowait(frame)

    def drop_connection(self) -> None:
        """Abort the connection without a close frame, to simulate a network failure."""
        if self._connection and (transport := self._connection.request.transport):
            transport.abort()
        self._connection = None
        self.connected.clear()

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        socket, connection = web.WebSocketResponse(compress=False), _Connection(request)
        await socket.prepare(request)
        connection.send(HELLO, {"heartbeat_interval": 41_250})
        sender_task = asyncio.create_task(connection.send_queued_frames(socket))
        try:
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    self._receive(connection, frame.json())
        finally:
            sender_task.cancel()
            if self._connection is connection:
                self.drop_connection()
        return socket

    def _receive(self, connection: _Connection, frame: Json) -> None:
        if frame["op"] == HEARTBEAT:
            connection.send(HEARTBEAT_ACK)
        elif frame["op"] == IDENTIFY:
            self.identify_count += 1
            self._replay_buffer.clear()
            self._set_connection(connection)
            self._dispatch_ready(f"ws://{connection.request.host}/gateway")
        elif frame["op"] == RESUME:
            self.resume_count += 1
            self._set_connection(connection)
            for sequence, missed_frame in self._replay_buffer:
                if sequence > frame["d"]["seq"]:
                    connection.frames.put_nowait(missed_frame)
            self.dispatch("RESUMED", {})

    def _set_connection(self, connection: _Connection) -> None:
        self._connection = connection
        self.connected.set()

    def _dispatch_ready(self, url: str) -> None:
        ready = {
            "user": payloads.build_user(payloads.BOT_ID),
            "guilds": [{"id": str(server), "unavailable": True} for server in self._servers],
            "session_id": str(self.identify_count),
            "resume_gateway_url": url,
            "shard": [0, 1],
        }
        self.dispatch("READY", ready)
        for server in self._servers:
            self.dispatch("GUILD_CREATE", payloads.build_server(server))
