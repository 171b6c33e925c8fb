"""A `BotProcess` patch that makes `rate_film` hang and shortens the shutdown timeout."""

import asyncio

from bot.interactions import tracking
from core.services.ratings.ratings import RatingService


def apply_patch():
    tracking.SHUTDOWN_TIMEOUT_SECONDS = 0.05
    RatingService.rate_film = lambda *_, **__: asyncio.Event().wait()
