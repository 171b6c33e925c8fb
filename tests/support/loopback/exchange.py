"""The fake Discord's records of messages, and of interactions with their responses."""

import asyncio
import time
from collections.abc import Generator, Iterator
from typing import Any, Self

from tests.support.loopback.payloads import EPHEMERAL, Json

ACK_DEADLINE_SECONDS = 3.0
"""Seconds that Discord waits for the first response."""

TIMEOUT_SECONDS = 30
"""The timeout for awaiting a reply or a post."""

_ERROR_COLOUR = 0xD9534F


class Message:
    """The current state of a message or a modal form."""

    def __init__(self, payload: Json) -> None:
        self.payload = payload
        self.edit_count = 0

    def apply_body(self, body: Json) -> None:
        """Apply the `body` of a send or edit request. The ephemeral flag is never cleared."""
        payload = self.payload
        payload["flags"] = payload["flags"] & EPHEMERAL | (body.get("flags") or 0)
        payload["content"] = body.get("content", payload["content"]) or ""
        payload["components"] = body.get("components", payload["components"])

    @property
    def id(self) -> int:
        return int(self.payload["id"])

    @property
    def private(self) -> bool:
        return bool(self.payload["flags"] & EPHEMERAL)

    @property
    def is_error(self) -> bool:
        """True if the message is red and has no controls, unlike a red confirmation prompt."""
        containers = self.payload["components"]
        is_red = any(container.get("accent_color") == _ERROR_COLOUR for container in containers)
        return is_red and not any("custom_id" in part for part in self.parts)

    @property
    def parts(self) -> list[Json]:
        return list(_walk_components(self.payload["components"]))

    @property
    def text(self) -> str:
        texts = [part["content"] for part in self.parts if "content" in part]
        return "\n".join(filter(None, [self.payload.get("content"), *texts]))

    def list_button_ids(self, tag: str) -> list[str]:
        """Return the custom ids of the buttons whose action has `tag`."""
        ids = (part.get("custom_id", "") for part in self.parts)
        return [custom_id for custom_id in ids if custom_id.startswith(f"{tag}[")]

    def __contains__(self, text: str) -> bool:
        return text in self.text

    def __repr__(self) -> str:
        labels = [part["label"] for part in self.parts if "label" in part]
        return f"<{self.text!r} {labels}>"


def _walk_components(components: list[Json]) -> Iterator[Json]:
    for component in components:
        yield component
        yield from _walk_components(component.get("components", []))
        yield from _walk_components(
            [component[key] for key in ("accessory", "component") if key in component]
        )


class Exchange:
    """An interaction and its responses. Awaiting it returns it after the first non-deferral."""

    def __init__(self, payload: Json, source_message: Message | None) -> None:
        self.payload = payload
        self.original = source_message
        """The `@original` message: the component's source message, until a reply replaces it."""
        self.sent_at = time.monotonic()
        self.acknowledged_at: float | None = None
        self.answered_at: float | None = None
        self.answers: list[Message] = []
        """The messages sent or edited and the forms opened, in order."""
        self.choices: list[Json] = []
        self._answered = asyncio.Event()

    def __await__(self) -> Generator[Any, None, Self]:
        return self._wait().__await__()

    async def _wait(self) -> Self:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await self._answered.wait()
        return self

    def record_response(self, message: Message | None = None) -> None:
        if message:
            self.answers.append(message)
        if self.answered_at is None:
            self.answered_at = time.monotonic()
            self._answered.set()

    @property
    def reply(self) -> Message:
        return self.answers[0]

    @property
    def succeeded(self) -> bool:
        return self.answered_at is not None and not (self.answers and self.reply.is_error)

    @property
    def is_late(self) -> bool:
        """True if the interaction is still unacknowledged after `ACK_DEADLINE_SECONDS`."""
        return (
            self.acknowledged_at is None and time.monotonic() - self.sent_at > ACK_DEADLINE_SECONDS
        )

    @property
    def latency_ms(self) -> float:
        assert self.answered_at is not None
        return (self.answered_at - self.sent_at) * 1000
