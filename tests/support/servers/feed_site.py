"""A fake Letterboxd feed server that records requests and can override responses."""

import time
from typing import NamedTuple

from bot.demo.letterboxd import FeedSite


class RecordedRequest(NamedTuple):
    timestamp: float
    path: str
    headers: dict
    status: int


class RecordingFeedSite(FeedSite):
    def __init__(self):
        super().__init__()
        self.recorded_requests = []
        self.response_override = None
        """If set, a function that returns the response to every request."""

    async def handle_feed_request(self, request):
        response = (
            self.response_override()
            if self.response_override
            else await super().handle_feed_request(request)
        )
        self.recorded_requests.append(
            RecordedRequest(time.monotonic(), request.path, request.headers, response.status)
        )
        return response

    @property
    def settings(self):
        return {"MATINEE_FEEDS": "true", "MATINEE_LETTERBOXD_URL": self.url}
