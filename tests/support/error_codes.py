"""The error codes that the bot logs for refused interactions."""

import logging
from contextlib import contextmanager

from bot.interactions import routing

_codes_by_interaction_id = {}


class _ErrorCodeHandler(logging.Handler):
    def emit(self, record):
        if hasattr(record, "error_code"):
            _codes_by_interaction_id[record.interaction_id] = record.error_code


@contextmanager
def capture_error_codes():
    """Record the logged codes for `get_error_code`, until the context exits."""
    handler, previous_level = _ErrorCodeHandler(), routing.log.level
    routing.log.setLevel(logging.INFO)
    routing.log.addHandler(handler)
    try:
        yield
    finally:
        routing.log.removeHandler(handler)
        routing.log.setLevel(previous_level)
        _codes_by_interaction_id.clear()


def get_error_code(interaction_id):
    """Return the `ErrorCode` logged for `interaction_id`, or None if it was not refused."""
    return _codes_by_interaction_id.get(interaction_id)
