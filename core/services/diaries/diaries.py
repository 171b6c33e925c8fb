"""Following, unfollowing and undoing a diary, and resolving its ambiguous entries."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from core.errors import ErrorCode, MatineeError
from core.formats.exports.feed import DiaryEntry
from core.models.diaries import CacheValidators, Diary, RatingCounts
from core.models.requester import Requester
from core.services.clubs.withdrawals import Withdrawal, WithdrawalService
from core.services.diaries import jobs, writing
from core.services.diaries.checks import POLL_INTERVAL_SECONDS, DiaryPollingService
from core.services.diaries.posts import NOT_FOLLOWING_MESSAGE
from core.services.service import Service
from core.sources.letterboxd import parse_username
from core.storage.engine import documents
from core.storage.engine.database import Transaction
from core.storage.queries import films
from core.storage.queries.clubs import club_settings, people
from core.storage.queries.imports import diaries, diary_posts, diary_undo
from core.storage.queries.imports.diary_undo import Account


@dataclass(frozen=True, slots=True)
class DiaryStatus:
    diary: Diary
    is_enabled: bool
    """False if the operator has disabled feeds."""
    entry_count: int
    """The number of this account's entries that were imported with a film."""
    ambiguous_count: int
    channel_id: int | None
    """The club's channel for diary posts, or None if it has none."""
    is_posted: bool
    is_disputed: bool
    """True if another member of this club follows the same username."""
    former_account_id: int | None


@dataclass(frozen=True, slots=True)
class DiaryPreview:
    username: str
    entries: list[DiaryEntry]
    counts: RatingCounts
    """The numbers of ratings that following the diary would add and replace."""


class _DryRunError(Exception):
    """Raised to roll back the transaction of a preview."""


class DiaryService(Service):
    async def preview_diary(self, requester: Requester, username_text: str) -> DiaryPreview:
        """Return the effect of following a diary, from a dry run that is rolled back."""
        username, person_id = parse_username(username_text), requester.person_id
        _, entries = await DiaryPollingService(self._resources).fetch_entries(
            username, CacheValidators()
        )
        matched_entries = await self._resources.worker.run(
            jobs.match_diary_entries, person_id, entries, {}
        )
        with suppress(_DryRunError):
            async with self._db.begin_transaction() as tx:
                diary = await _start_following(tx, person_id, username, entries, self._clock())
                account = Account(person_id, diary.account_id)
                counts_before = await diary_undo.count_ratings(tx, account)
                await writing.write_diary_entries(tx, diary, matched_entries, self._clock())
                counts_after = await diary_undo.count_ratings(tx, account)
                raise _DryRunError
        counts = (
            max(new_count - old_count, 0)
            for old_count, new_count in zip(counts_before, counts_after, strict=True)
        )
        return DiaryPreview(username, entries, RatingCounts(*counts))

    async def follow_diary(self, requester: Requester, username: str) -> None:
        polling_service = DiaryPollingService(self._resources)
        validators, entries = await polling_service.fetch_entries(username, CacheValidators())
        async with self._db.begin_transaction() as tx:
            diary = await _start_following(
                tx, requester.person_id, username, entries, self._clock()
            )
            if requester.is_in_club:
                await people.ensure_club(tx, requester.club_id)
                await diaries.insert_diary_claim(tx, requester.club_id, requester.person_id)
        await polling_service.process_feed(diary, validators, entries)

    async def find_former_account(self, requester: Requester) -> int | None:
        """Return the id of the latest account that has stored entries but is no longer followed."""
        diary = await diaries.find_diary(self._db, requester.person_id)
        account_ids = await diaries.list_account_ids(self._db, requester.person_id)
        return next(
            (
                account_id
                for account_id in account_ids
                if not diary or account_id != diary.account_id
            ),
            None,
        )

    async def count_ratings(self, requester: Requester, account_id: int) -> RatingCounts:
        """Count the ratings that `undo_account` would remove and restore."""
        return await diary_undo.count_ratings(self._db, Account(requester.person_id, account_id))

    async def undo_account(self, requester: Requester, account_id: int) -> RatingCounts:
        """Revert all changes made by the entries of `account_id`, and stop following it."""
        person_id, account = requester.person_id, Account(requester.person_id, account_id)
        async with self._db.begin_transaction() as tx:
            diary = await diaries.find_diary(tx, person_id)
            if diary and diary.account_id == account_id:
                await diaries.delete_diary(tx, person_id)
            elif account_id not in await diaries.list_account_ids(tx, person_id):
                raise MatineeError("That diary is undone already.", ErrorCode.ALREADY_DONE)
            film_ids = await films.list_referenced_film_ids(tx, person_id)
            counts = await diary_undo.count_ratings(tx, account)
            await diary_undo.undo_account(tx, account)
            await films.delete_unreferenced_films(tx, film_ids)
        return counts

    async def unfollow_diary(self, requester: Requester) -> None:
        await self._get_followed_diary(requester)
        await WithdrawalService(self._resources).apply_withdrawal(
            Withdrawal.UNFOLLOW, requester.person_id
        )

    async def is_following(self, requester: Requester) -> bool:
        return await diaries.find_diary(self._db, requester.person_id) is not None

    async def can_suggest_following(self, requester: Requester) -> bool:
        return self._resources.settings.feeds and not await self.is_following(requester)

    async def get_status(self, requester: Requester) -> DiaryStatus:
        diary = await self._get_followed_diary(requester)
        stored_entries = await diaries.list_stored_entries(self._db, requester.person_id)
        return DiaryStatus(
            diary,
            self._resources.settings.feeds,
            sum(
                entry.film_id is not None and entry.account_id == diary.account_id
                for entry in stored_entries.values()
            ),
            len(await diaries.list_ambiguous_entries(self._db, requester.person_id)),
            (await club_settings.get_club_settings(self._db, requester.scope_id)).diary_channel_id,
            requester.scope_id
            in await diary_posts.list_audience_club_ids(self._db, requester.person_id),
            await diaries.is_username_disputed(self._db, requester.scope_id, diary),
            await self.find_former_account(requester),
        )

    async def find_ambiguous_entry(self, requester: Requester) -> jobs.MatchedDiaryEntry | None:
        """Return the oldest entry whose film is ambiguous, or None.

        Older entries that are no longer ambiguous are imported as a side effect.
        """
        diary = await self._get_followed_diary(requester)
        for entry_json in (
            await diaries.list_ambiguous_entries(self._db, requester.person_id)
        ).values():
            entries = [documents.deserialize_document(DiaryEntry, entry_json)]
            [matched_entry] = await self._resources.worker.run(
                jobs.match_diary_entries, requester.person_id, entries, {}
            )
            if matched_entry.line.candidates and not matched_entry.line.film:
                return matched_entry
            # The entry is unambiguous under the current catalogue.
            await DiaryPollingService(self._resources).import_entries(diary, entries, {})
        return None

    async def resolve_ambiguous_entry(
        self, requester: Requester, number: int, film_id: int | None
    ) -> None:
        """Import the ambiguous entry `number` with the chosen film.

        `film_id` is a candidate's id, `UNSTORED_FILM_ID` for none of the candidates, or None to
        skip the entry.
        """
        diary = await self._get_followed_diary(requester)
        if entry_json := (await diaries.list_ambiguous_entries(self._db, requester.person_id)).get(
            number
        ):
            source = documents.deserialize_document(DiaryEntry, entry_json)
            if film_id is None:
                source = replace(source, entry=replace(source.entry, problem="left out"))
            choices = {} if film_id is None else {0: film_id}
            await DiaryPollingService(self._resources).import_entries(diary, [source], choices)

    async def _get_followed_diary(self, requester: Requester) -> Diary:
        if not (diary := await diaries.find_diary(self._db, requester.person_id)):
            raise MatineeError(NOT_FOLLOWING_MESSAGE, ErrorCode.DIARY_NOT_FOLLOWED)
        return diary


async def _start_following(
    tx: Transaction, person_id: int, username: str, entries: Sequence[DiaryEntry], now: int
) -> Diary:
    diary = await diaries.find_diary(tx, person_id)
    if diary and diary.username == username:
        return diary
    stored_entries = await diaries.list_stored_entries(tx, person_id)
    # Entry numbers are unique on Letterboxd, so they identify an account even after a renaming.
    matching_ids = (
        stored_entries[diary_entry.number].account_id
        for diary_entry in entries
        if diary_entry.number in stored_entries
    )
    unused_id = max([now, *(entry.account_id + 1 for entry in stored_entries.values())])
    latest_logged_at = max((diary_entry.logged_at for diary_entry in entries), default=now - 1)
    # Store no ETag yet, so that the next poll reads the whole feed if the process crashes.
    diary = Diary(
        person_id,
        username,
        latest_logged_at,
        now,
        0,
        now + POLL_INTERVAL_SECONDS,
        CacheValidators(),
    )
    diary = replace(diary, account_id=next(matching_ids, unused_id))
    await people.ensure_person(tx, person_id)
    await diaries.delete_diary(tx, person_id)  # Consent to posting applied to the old username.
    await diaries.upsert_diary(tx, diary)
    return diary
