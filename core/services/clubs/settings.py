"""Club settings, and the permission checks for organisers and managers."""

import asyncio
from dataclasses import replace
from typing import Any

from core.errors import ErrorCode, MatineeError
from core.models.requester import Requester
from core.models.settings import ClubSettings
from core.services.service import Service
from core.storage.engine.database import Reader
from core.storage.queries.clubs import club_settings, people
from core.storage.queries.imports import diary_posts
from core.storage.queries.nights import nights
from core.time_parser.zones import resolve_region


class ClubSettingsService(Service):
    async def get_settings(self, scope_id: int) -> ClubSettings:
        return await club_settings.get_club_settings(self._db, scope_id)

    async def get_region(self, scope_id: int) -> str:
        return (await self.get_settings(scope_id)).region or self._resources.settings.region

    async def list_differing_series_zones(self, club_id: int) -> list[str]:
        """Return the time zone of each night series whose zone differs from the club's."""
        zone = (await self.get_settings(club_id)).time_zone
        series_heads = (
            night
            for night in await nights.list_unfinished_nights(self._db, club_id)
            if night.is_series_head
        )
        return [night.plan.time_zone for night in series_heads if night.plan.time_zone != zone]

    async def update_settings(self, club_id: int, **changes: Any) -> None:
        if region := changes.get("region"):
            changes["region"] = await asyncio.to_thread(resolve_region, region)
        async with self._db.begin_transaction() as tx:
            await people.ensure_club(tx, club_id)
            settings = await club_settings.get_club_settings(tx, club_id)
            await club_settings.upsert_club_settings(tx, club_id, replace(settings, **changes))
            if "diary_channel_id" in changes:
                await diary_posts.redirect_unsent_posts(tx, club_id, changes["diary_channel_id"])


async def can_manage(db: Reader, requester: Requester, owner_id: int | None) -> bool:
    """Return True if the requester is `owner_id`, a manager, or has the club's organiser role.

    `owner_id` is the owner of a poll, night or nomination.
    """
    if requester.is_manager or requester.person_id == owner_id:
        return True
    return (
        await club_settings.get_club_settings(db, requester.club_id)
    ).organiser_role_id in requester.role_ids


def require_organiser(requester: Requester, settings: ClubSettings) -> None:
    """Raise `MatineeError` if the club has an organiser role that a non-manager requester lacks."""
    role_id = settings.organiser_role_id
    if role_id and role_id not in requester.role_ids and not requester.is_manager:
        raise MatineeError(
            "Polls and nights here are started by those with the organiser role.",
            ErrorCode.PERMISSION_DENIED,
        )
