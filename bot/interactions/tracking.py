"""Interaction deduplication, per-member ordering and graceful shutdown."""

import asyncio
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from cachetools import FIFOCache

from core.errors import ErrorCode, MatineeError

SHUTDOWN_TIMEOUT_SECONDS, CANCEL_TIMEOUT_SECONDS = 7, 1
"""Their sum must stay below ten seconds, after which Docker kills a stopping container."""

ORDERING_TIMEOUT_SECONDS = 0.5
"""The maximum wait for a member's previous interaction.

It keeps rapid clicks in order without letting a long import block the member's other commands.
"""

MAX_SEEN_INTERACTIONS = 10_000


class InteractionTracker:
    def __init__(self) -> None:
        self._seen_ids = FIFOCache[int, None](MAX_SEEN_INTERACTIONS)
        self._latest_answer_events = WeakValueDictionary[int, asyncio.Event]()
        self._running_tasks: set[asyncio.Task[Any]] = set()
        self._is_stopping = False

    def is_duplicate(self, interaction_id: int) -> bool:
        """Record `interaction_id` and return True if it was already recorded.

        A resumed gateway session may deliver an interaction twice.
        """
        was_seen = interaction_id in self._seen_ids
        self._seen_ids[interaction_id] = None
        return was_seen

    async def register_interaction(self, person_id: int, answered: asyncio.Event) -> None:
        """Track the current task until it ends, and wait for the member's previous interaction.

        The wait ends when that interaction's `answered` event is set, or after
        `ORDERING_TIMEOUT_SECONDS`. Raise `MatineeError` if the bot is shutting down.
        """
        if self._is_stopping:
            raise MatineeError(
                "I am restarting, so that was not done. Try again in a moment.",
                ErrorCode.SHUTTING_DOWN,
            )
        if task := asyncio.current_task():
            self._running_tasks.add(task)
            task.add_done_callback(self._running_tasks.discard)
        previous = self._latest_answer_events.get(person_id)
        self._latest_answer_events[person_id] = answered
        if previous and not previous.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(previous.wait(), ORDERING_TIMEOUT_SECONDS)

    async def close(self) -> None:
        """Reject new interactions, wait for running ones, and cancel them after the timeout."""
        self._is_stopping = True
        if self._running_tasks:
            await asyncio.wait(self._running_tasks, timeout=SHUTDOWN_TIMEOUT_SECONDS)
        if self._running_tasks:
            for task in self._running_tasks:
                task.cancel()
            await asyncio.wait(self._running_tasks, timeout=CANCEL_TIMEOUT_SECONDS)
