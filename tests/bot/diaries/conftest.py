import pytest

from bot.demo.letterboxd import build_feed, build_feed_item
from config.settings import load_settings
from core.catalogue.film import Film
from core.services.diaries.checks import POLL_INTERVAL_SECONDS
from core.sources import letterboxd
from tests.support.servers.feed_site import RecordingFeedSite


@pytest.fixture
async def site():
    site = RecordingFeedSite()
    async with site.serve():
        yield site


@pytest.fixture
def settings(data_dir, site, monkeypatch):
    monkeypatch.setattr(letterboxd, "REQUEST_INTERVAL_SECONDS", 0)
    for name, value in site.settings.items():
        monkeypatch.setenv(name, value)
    return load_settings()


class Diary:
    """Ann's diary feed, served by the loopback feed site."""

    def __init__(self, env, site, owner):
        self.env, self.site, self.owner, self.items = env, site, owner, {}
        site.feeds["ann"] = build_feed([])

    def log(self, number, label, stars, review="", ago=0, **tags):
        """Publish entry `number`. An existing entry is replaced and keeps its timestamp."""
        title, _, year = label.rstrip(")").partition(" (")
        now = int(self.env.now().timestamp())
        published_at = self.items[number][0] if number in self.items else now - ago
        film = Film(0, title, int(year) if year else None, 0, None, None)
        self.items[number] = (
            published_at,
            build_feed_item(number, film, stars, published_at, review, **tags),
        )
        self.publish()

    def publish(self):
        self.site.feeds["ann"] = build_feed(text for _, text in self.items.values())

    async def follow(self):
        prompt = await self.owner.slash("letterboxd follow", username="ann")
        return await self.owner.click(prompt, "Yes, follow it")

    async def follow_and_post(self, manager, club):
        await manager.slash("settings", diary_channel=club.channel)
        await self.owner.click(await self.follow(), "Post my entries")

    async def wait(self):
        await self.env.advance_time(POLL_INTERVAL_SECONDS + 1)


@pytest.fixture
def diary(env, site, ann):
    return Diary(env, site, ann)


@pytest.fixture
def rated(stored):
    sql = "SELECT title || ' (' || year || ')', stars FROM ratings JOIN films ON id = film_id"
    return lambda: dict(stored(sql))
