"""Onboarding: a new club's welcome post, and a new member's progress."""

from typing import NamedTuple

from core.models.jobs import PostKind
from core.models.requester import Requester
from core.services.service import Service
from core.storage.queries import announcements
from core.storage.queries.clubs import onboarding, people
from core.storage.queries.imports import diaries


class OnboardingProgress(NamedTuple):
    """The onboarding steps that the requester has completed."""

    rating_count: int
    can_follow_diary: bool
    """True if diary feeds are enabled and the requester follows no diary."""
    has_nominated: bool
    club_has_nights: bool


class OnboardingService(Service):
    async def schedule_welcome(self, club_id: int, channel_id: int, joined_at: int) -> None:
        async with self._db.begin_transaction() as tx:
            destination = {"club_id": club_id, "channel_id": channel_id}
            await announcements.schedule_announcement_once(
                tx, PostKind.WELCOME, joined_at, **destination, now=self._clock()
            )

    async def is_club_known(self, club_id: int) -> bool:
        return (await people.get_cache_versions(self._db, club_id, 0))[0].cache_version is not None

    async def get_progress(self, requester: Requester) -> OnboardingProgress:
        rating_count, has_nominated, has_nights = await onboarding.get_onboarding_progress(
            self._db, requester.scope_id, requester.person_id
        )
        diary = await diaries.find_diary(self._db, requester.person_id)
        return OnboardingProgress(
            rating_count, self._resources.settings.feeds and not diary, has_nominated, has_nights
        )
