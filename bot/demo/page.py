"""A reverse proxy for simcord's preview page that injects the scripts and styles in `static`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from aiohttp import ClientSession, hdrs, web
from yarl import URL

from bot.demo.action_queue import ActionQueue

_INJECTED_HEAD_TAGS = (
    b'<link rel="stylesheet" href="/matinee/page.css">'
    b'<script type="module" src="/matinee/keyboard.js"></script>'
    b'<script type="module" src="/matinee/controls.js"></script>'
    b'<script type="module" src="/matinee/scrolling.js"></script>'
)
_MAX_REQUEST_BYTES = 26 * 2**20
"""The same request size limit as simcord's."""


@asynccontextmanager
async def serve_page(preview_url: str, simulator_lock: asyncio.Lock) -> AsyncIterator[str]:
    """Run the proxy on loopback and yield its URL, whose fragment is simcord's access key."""
    preview = URL(preview_url)
    actions = ActionQueue(simulator_lock)

    async def handle_request(request: web.Request) -> web.Response:
        context_id, body = request.headers.get("X-Simcord-Context", ""), await request.read()
        if (request.method, request.path) == ("POST", "/api/action"):
            return await actions.submit_action(context_id, body, partial(send_upstream, request))
        response = await send_upstream(request, request.method, request.path, body or None)
        if request.path == "/api/state":
            actions.record_state(context_id, response)
        return response

    async def send_upstream(
        request: web.Request, method: str, path: str, data: bytes | None
    ) -> web.Response:
        # Only the proxy's port is rewritten, so simcord still rejects other hosts and origins.
        headers = request.headers.copy()
        headers.popall(hdrs.CONTENT_LENGTH, None)
        for name in (hdrs.HOST, hdrs.ORIGIN):
            if name in headers:
                headers[name] = headers[name].replace(f":{port}", f":{preview.port}")
        async with session.request(
            method,
            preview.with_path(path).with_query(request.query),
            headers=headers,
            data=data,
        ) as upstream_response:
            body, headers = await upstream_response.read(), upstream_response.headers.copy()
        if path == "/":
            body = body.replace(b"SimCord Preview<", b"Matinee demo<")
            body = body.replace(b"</head>", _INJECTED_HEAD_TAGS + b"</head>")
        headers.popall(hdrs.CONTENT_LENGTH, None)
        return web.Response(status=upstream_response.status, headers=headers, body=body)

    app = web.Application(client_max_size=_MAX_REQUEST_BYTES)
    app.router.add_static("/matinee", Path(__file__).with_name("static"))
    app.router.add_route("*", "/{path:.*}", handle_request)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    async with ClientSession() as session:
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            port = runner.addresses[0][1]
            yield str(preview.with_port(port))
        finally:
            await runner.cleanup()
