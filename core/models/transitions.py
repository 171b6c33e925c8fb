"""A transition in the state machine of a poll or a night."""

from typing import NamedTuple


class Transition[State](NamedTuple):
    source_states: tuple[State, ...]
    target_state: State | None = None
    """The state after the transition, or None to leave the state unchanged."""
