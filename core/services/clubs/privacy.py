"""Privacy: sharing ratings with a club, leaving a club, erasure and data retention."""

from dataclasses import dataclass

from core.durations import DAY
from core.models.people import ParticipationCounts, SharingLevel, StoredCounts
from core.models.requester import Requester
from core.services.clubs.withdrawals import Withdrawal, WithdrawalService, mark_purge_needed
from core.services.service import Service
from core.storage.engine.change_capture import suspend_capture
from core.storage.queries.clubs import clubs, participation, people

CHECK_INTERVAL_SECONDS = DAY
"""The interval between checks that a member is still in their Discord server."""

GRACE_PERIOD_SECONDS = 30 * DAY
"""The retention period of a club's data after the bot is removed from its server."""


@dataclass(frozen=True, slots=True)
class PrivacyReport:
    stored_counts: StoredCounts
    in_club: bool
    sharing: SharingLevel | None
    """The requester's sharing level, or None if they are not a member of this club."""
    visible_rating_count: int


class PrivacyService(Service):
    async def get_privacy_report(self, requester: Requester) -> PrivacyReport:
        context = await self._contexts.get_context(requester.as_public())
        return PrivacyReport(
            await people.count_stored_data(self._db, requester.person_id),
            requester.is_in_club,
            await people.find_sharing(self._db, requester.scope_id, requester.person_id),
            len(context.requester_profile.member.history),
        )

    async def consume_sharing_prompt(self, requester: Requester) -> int:
        """Return the number of ratings from outside the club to ask the requester to share.

        A nonzero result records the prompt, so later calls for this club return 0.
        """
        club_id, person_id = requester.scope_id, requester.person_id
        if not requester.is_in_club or not await people.count_unprompted_ratings(
            self._db, club_id, person_id
        ):
            return 0
        async with self._db.begin_transaction() as tx:
            if rating_count := await people.count_unprompted_ratings(tx, club_id, person_id):
                await people.record_sharing_prompt(tx, club_id, person_id)
        return rating_count

    async def set_sharing(self, requester: Requester, *, share_all: bool) -> None:
        if not share_all:  # Declining on an old card must not re-enrol someone who has left.
            await WithdrawalService(self._resources).apply_withdrawal(
                Withdrawal.UNSHARE, requester.club_id, requester.person_id
            )
            return
        async with self._db.begin_transaction() as tx:
            await people.enrol_person(
                tx, requester.person_id, requester.club_id, requester.name, self._clock()
            )
            await people.set_sharing(tx, requester.club_id, requester.person_id, SharingLevel.ALL)

    async def count_participation(self, club_id: int, person_id: int) -> ParticipationCounts:
        """Count the person's poll and night records that leaving the club would delete."""
        return await participation.count_participation(self._db, club_id, person_id)

    async def leave_club(self, club_id: int, person_id: int) -> bool:
        """Remove the person from the club.

        Return False if they were not a member and had not participated in a poll or night.
        """
        return await WithdrawalService(self._resources).apply_withdrawal(
            Withdrawal.LEAVE, club_id, person_id
        )

    async def erase_person(self, person_id: int) -> None:
        await WithdrawalService(self._resources).apply_withdrawal(Withdrawal.ERASE, person_id)
        self._contexts.evict_person(person_id)
        await WithdrawalService(self._resources).purge_deleted_data(skip_large_rebuild=True)

    async def list_unchecked_members(self, limit: int) -> list[tuple[int, int]]:
        """Return up to `limit` (club id, person id) pairs that are due for a membership check."""
        now = self._clock()
        since = now - CHECK_INTERVAL_SECONDS
        nominators = await participation.list_unchecked_nominators(self._db, since, limit)
        members = await people.list_unchecked_members(self._db, since, now, limit - len(nominators))
        return nominators + members

    async def mark_checked(self, club_id: int, person_id: int, name: str | None) -> None:
        async with self._db.begin_transaction() as tx:
            await people.confirm_member(tx, club_id, person_id, name, self._clock())
            await participation.confirm_nominator(tx, club_id, person_id, self._clock())

    async def list_expired_clubs(self, present_club_ids: list[int]) -> list[int]:
        """Record that the bot is in `present_club_ids`. Return clubs past the grace period."""
        async with self._db.begin_transaction() as tx:
            await clubs.update_club_presence(tx, present_club_ids, self._clock())
            return await clubs.list_missing_club_ids(tx, self._clock() - GRACE_PERIOD_SECONDS)

    async def delete_club(self, club_id: int) -> None:
        async with self._db.begin_transaction() as tx, suspend_capture(tx):
            await clubs.delete_club(tx, club_id)
            await mark_purge_needed(tx)
        await WithdrawalService(self._resources).purge_deleted_data(skip_large_rebuild=True)
