"""The sample Letterboxd diary that one demo member follows."""

from bot.demo.letterboxd import FeedSite, build_feed, build_feed_item
from core.catalogue.title_matching import match_title
from core.durations import DAY
from core.models.requester import Requester
from core.runtime.container import Resources
from core.services.clubs.settings import ClubSettingsService
from core.services.diaries.diaries import DiaryService
from core.services.diaries.posts import DiaryPostService

USERNAME = "sample_critic"
DIARY = (
    ("Harakiri", 1962, 5.0, ""),
    ("The Conversation", 1974, 4.5, ""),
    ("Twister", 1996, 1.5, ""),
    ("Paris, Texas", 1984, 4.5, "<p>Slow as a desert road, and worth every mile.</p>"),
)


async def follow_sample_diary(
    resources: Resources, site: FeedSite, requester: Requester, channel_id: int, now: int
) -> None:
    """Publish `DIARY` on `site` and follow it as `requester`.

    The last entry is published after following, so the bot posts it when the clock next advances.
    """
    catalogue = resources.active_dataset.current.catalogue
    items = [
        build_feed_item(number, film, stars, now - (len(DIARY) - number) * DAY, review)
        for number, (title, year, stars, review) in enumerate(DIARY, 1)
        if (film := match_title(catalogue, title, year).film)
    ]
    site.feeds[USERNAME] = build_feed(items[:-1])
    await ClubSettingsService(resources).update_settings(
        requester.club_id, diary_channel_id=channel_id
    )
    await DiaryService(resources).follow_diary(requester, USERNAME)
    await DiaryPostService(resources).enable_posting(requester)
    site.feeds[USERNAME] = build_feed(items)
