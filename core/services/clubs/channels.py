"""Moving polls and nights between channels, and handling channels that become inaccessible."""

from dataclasses import replace

from core.errors import ErrorCode, MatineeError
from core.models.channels import ChannelSubject
from core.models.nights import Night
from core.models.requester import Requester
from core.services.clubs.settings import can_manage
from core.services.service import Service
from core.storage.engine.database import Transaction
from core.storage.queries import jobs
from core.storage.queries.clubs import channels, club_settings, people


class ChannelService(Service):
    async def set_club_channel(self, club_id: int, channel_id: int) -> int:
        """Set the club's channel, and return the number of polls and nights that moved to it."""
        async with self._db.begin_transaction() as tx:
            await people.ensure_club(tx, club_id)
            settings = await club_settings.get_club_settings(tx, club_id)
            await club_settings.upsert_club_settings(
                tx, club_id, replace(settings, channel_id=channel_id)
            )
            await channels.set_draft_channel(tx, club_id, channel_id)
            posted_items = await channels.list_posted_items(tx, club_id)
            items_to_move = [item for item in posted_items if item.channel_id != channel_id]
            await self._move_items(tx, items_to_move, channel_id)
        return len(items_to_move)

    async def handle_lost_channel(self, club_id: int, channel_id: int, *, is_deleted: bool) -> None:
        """Handle a channel in which the bot can no longer post.

        Repost the cards of polls and nights that have moved to another channel, and store a warning
        for the owners of those that have not. If `is_deleted`, also remove the channel from the
        club's settings.
        """
        async with self._db.begin_transaction() as tx:
            settings = await club_settings.get_club_settings(tx, club_id)
            if is_deleted and settings.diary_channel_id == channel_id:
                settings = replace(settings, diary_channel_id=None)
                await club_settings.upsert_club_settings(tx, club_id, settings)
            if is_deleted and settings.channel_id == channel_id:
                await club_settings.upsert_club_settings(
                    tx, club_id, replace(settings, channel_id=None)
                )
            for item in await channels.list_posted_items(tx, club_id):
                if item.channel_id != channel_id:
                    await channels.repost_cards(tx, item, channel_id, self._clock())
                elif owner_id := _get_owner_id(item):
                    await channels.insert_channel_warning(tx, owner_id, club_id, channel_id)

    async def pop_warnings(self, requester: Requester) -> dict[int, list[ChannelSubject]]:
        """Clear the requester's warnings, and return their unpostable items by channel id."""
        lost_channel_ids = await channels.list_channel_warnings(
            self._db, requester.person_id, requester.scope_id
        )
        if not lost_channel_ids:
            return {}
        items_by_channel: dict[int, list[ChannelSubject]] = {}
        async with self._db.begin_transaction() as tx:
            await channels.delete_channel_warnings(tx, requester.person_id, requester.scope_id)
            for item in await channels.list_posted_items(tx, requester.scope_id):
                if (
                    item.channel_id in lost_channel_ids
                    and _get_owner_id(item) == requester.person_id
                ):
                    items_by_channel.setdefault(item.channel_id, []).append(item)
        return items_by_channel

    async def move_from_lost_channel(
        self, requester: Requester, lost_channel_id: int, channel_id: int
    ) -> None:
        """Move the items that the requester may manage from `lost_channel_id` to `channel_id`."""
        async with self._db.begin_transaction() as tx:
            items_to_move = [
                item
                for item in await channels.list_posted_items(tx, requester.club_id)
                if item.channel_id == lost_channel_id
                and await can_manage(tx, requester, _get_owner_id(item))
            ]
            if not items_to_move:
                raise MatineeError(
                    "Nothing of yours is posted in that channel any more.",
                    ErrorCode.CHANNEL_NOT_FOUND,
                )
            await self._move_items(tx, items_to_move, channel_id)

    async def _move_items(
        self, tx: Transaction, posted_items: list[ChannelSubject], channel_id: int
    ) -> None:
        """Assign `posted_items` to `channel_id`, and schedule their cards.

        A card that was already sent is edited in its old channel. If that fails,
        `handle_lost_channel` reposts it.
        """
        for item in posted_items:
            await channels.set_item_channel(tx, item, channel_id)
            for card in channels.list_active_cards(item):
                await jobs.schedule_job(
                    tx, card, replace(item, channel_id=channel_id), self._clock()
                )


def _get_owner_id(item: ChannelSubject) -> int | None:
    return item.organiser_id if isinstance(item, Night) else item.creator_id
