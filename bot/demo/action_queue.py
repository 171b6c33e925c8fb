"""Serializes the page's actions with the demo's background work.

simcord runs one operation at a time, and rejects an action from a page whose revision is stale.
"""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Iterator
from http import HTTPStatus

from aiohttp import web
from cachetools import LRUCache

# An action is JSON, or multipart with the same JSON as its first part.
_REVISION = re.compile(rb'(?<="published_revision":)\d+')
_MESSAGE_CONTROL_KEY = re.compile(rb'(?<="control_key":")message:[^"]+')
_CACHED_REVISIONS = 32

type Send = Callable[[str, str, bytes | None], Awaitable[web.Response]]
"""A function that sends a method, path and body to simcord with the page request's headers."""


class ActionQueue:
    def __init__(self, simulator_lock: asyncio.Lock) -> None:
        self._lock = simulator_lock
        self._custom_ids = LRUCache[tuple[str, int], dict[str, str]](_CACHED_REVISIONS)

    def record_state(self, context_id: str, response: web.Response) -> None:
        """Cache the custom id of each control in a response of `/api/state`."""
        if response.status == HTTPStatus.OK and response.text:
            state = json.loads(response.text)
            if (key := (context_id, state["publishedRevision"])) not in self._custom_ids:
                self._custom_ids[key] = dict(_iter_custom_ids(state))

    async def submit_action(self, context_id: str, body: bytes, send: Send) -> web.Response:
        """Submit an action under the lock, and retry once if only its revision was stale."""
        async with self._lock:
            response = await send("POST", "/api/action", body)
            revision = _get_newer_revision(response)
            if revision is None or not (stale := _REVISION.search(body)):
                return response
            # A control key is positional, so after an edit it may refer to a different button.
            if control := _MESSAGE_CONTROL_KEY.search(body):
                self.record_state(context_id, await send("GET", "/api/state", None))
                before, after = (
                    self._custom_ids.get((context_id, number), {}).get(control[0].decode())
                    for number in (int(stale[0]), revision)
                )
                if before is None or before != after:
                    return response
            return await send("POST", "/api/action", _REVISION.sub(b"%d" % revision, body, count=1))


def _get_newer_revision(response: web.Response) -> int | None:
    """Return the current revision if `response` is a stale-revision rejection, or else None."""
    result = json.loads(response.text) if response.status == HTTPStatus.OK and response.text else {}
    is_stale = any(
        diagnostic["code"] == "stale-revision" for diagnostic in result.get("diagnostics", ())
    )
    return int(result["revision"]) if is_stale else None


def _iter_custom_ids(node: object) -> Iterator[tuple[str, str]]:
    """Yield the control key and custom id of each control in a JSON document."""
    if isinstance(node, dict):
        if "control_key" in node and "custom_id" in node:
            yield node["control_key"], node["custom_id"]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _iter_custom_ids(child)
