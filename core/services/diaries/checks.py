"""Polling of followed diary feeds, with retry backoff, and import of their new entries."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from core.durations import DAY, HOUR, MINUTE
from core.formats.exports.feed import MAX_FEED_ENTRIES, DiaryEntry
from core.models.diaries import CacheValidators, Diary, FeedErrorKind, PostContent
from core.services.diaries import jobs, writing
from core.services.diaries.posts import DiaryPostService, sync_with_feed
from core.services.service import Service
from core.sources.letterboxd import FeedError
from core.storage.engine.database import Transaction
from core.storage.queries.imports import diaries, diary_posts

log = logging.getLogger(__name__)

POLL_INTERVAL_SECONDS = 30 * MINUTE
INACTIVE_POLL_INTERVALS = {60 * DAY: 6 * HOUR, 14 * DAY: 2 * HOUR}
"""The polling interval by the minimum time since a diary's last new entry, both in seconds."""
FEED_TIMEOUT_SECONDS = 30
"""The timeout for polling feeds before a reveal or a delayed post."""


class DiaryPollingService(Service):
    async def poll_next_diary(self) -> int:
        """Poll the next diary if it is due, and return the seconds to wait before the next call."""
        if not (diary := await diaries.find_next_due_diary(self._db)):
            return POLL_INTERVAL_SECONDS
        delay_seconds = max(diary.due_at, self._resources.feeds.backoff_until) - self._clock()
        if delay_seconds <= 0:
            await self.poll_diary(diary)
        return min(max(delay_seconds, 0), POLL_INTERVAL_SECONDS)

    async def poll_attendee_diaries(self, club_id: int, night_id: int) -> None:
        """Poll the diaries of the night's attendees, within `FEED_TIMEOUT_SECONDS` in total."""
        if not self._resources.settings.feeds:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(FEED_TIMEOUT_SECONDS):
                for diary in await diaries.list_attendee_diaries(self._db, club_id, night_id):
                    await self.poll_diary(diary)

    async def get_post_content(self, post_id: int) -> PostContent | None:
        """Return the content of a post, or None if there is nothing to send.

        If an unsent post was delayed, poll its diary again first, to apply edits and deletions.
        """
        posts = DiaryPostService(self._resources)
        content = await posts.find_post_content(post_id)
        header = await diary_posts.find_post_header(self._db, post_id)
        if not content or not header or header.is_sent or not self._resources.settings.feeds:
            return content
        has_waited = header.is_rescheduled or header.created_at < self._clock() - MINUTE
        if has_waited and (diary := await diaries.find_diary(self._db, header.person_id)):
            with suppress(TimeoutError):
                async with asyncio.timeout(FEED_TIMEOUT_SECONDS):
                    await self.poll_diary(diary)
            return await posts.find_post_content(post_id)
        return content

    async def poll_diary(self, diary: Diary) -> None:
        """Fetch and import the feed of `diary`. On failure, schedule a retry of this diary only."""
        try:
            validators, entries = await self.fetch_entries(diary.username, diary.cache_validators)
            await self.process_feed(diary, validators, entries)
        except FeedError as error:
            await self._schedule_retry(diary, error.kind)
        except Exception:
            log.exception("Importing a diary feed failed; it will be retried")
            await self._schedule_retry(diary, FeedErrorKind.UNREADABLE)

    async def fetch_entries(
        self, username: str, cached_validators: CacheValidators
    ) -> tuple[CacheValidators, list[DiaryEntry]]:
        """Return the feed's cache validators and entries, which are empty if it is unchanged.

        Raise `FeedError` if the feed cannot be fetched or parsed.
        """
        validators, data = await self._resources.feeds.fetch_feed(username, cached_validators)
        entries = await self._resources.worker.run(jobs.parse_feed, data) if data else []
        if entries is None:
            raise FeedError(FeedErrorKind.UNREADABLE)
        return validators, entries

    async def process_feed(
        self, diary: Diary, validators: CacheValidators, entries: list[DiaryEntry]
    ) -> None:
        """Import the new and re-rated `entries`, and schedule the diary's next poll."""
        stored_entries = (
            await diaries.list_stored_entries(self._db, diary.person_id) if entries else {}
        )
        new_entries = [
            diary_entry for diary_entry in entries if diary_entry.number not in stored_entries
        ]
        changed_entries = [
            diary_entry
            for diary_entry in entries
            if diary_entry.number not in stored_entries
            or stored_entries[diary_entry.number].score != diary_entry.entry.score
        ]
        now = self._clock()
        has_gap = (
            bool(diary.cache_validators.digest)
            and len(new_entries) == len(entries) >= MAX_FEED_ENTRIES
        )
        active_at = now if changed_entries else diary.active_at
        updated_diary = replace(
            diary,
            cache_validators=validators,
            active_at=active_at,
            fetched_at=now,
            due_at=now + _get_poll_interval(now - active_at),
            failure_count=0,
            error_kind=None,
            gap_at=now if has_gap else diary.gap_at,
        )
        feed = entries if validators.digest != diary.cache_validators.digest else None
        await self.import_entries(
            diary, changed_entries, {}, updated_diary=updated_diary, feed=feed
        )

    async def import_entries(
        self,
        diary: Diary,
        entries: Sequence[DiaryEntry],
        choices: Mapping[int, int],
        updated_diary: Diary | None = None,
        feed: Sequence[DiaryEntry] | None = None,
    ) -> None:
        """Match `entries`, then write them, their posts and `updated_diary` in one transaction.

        `choices` maps an index in `entries` to the chosen film id. `feed` is the complete feed, or
        None if it has not changed.
        """
        worker, posts = self._resources.worker, DiaryPostService(self._resources)
        catalogue, person_id = worker.catalogue, diary.person_id
        matched_entries = (
            await worker.run(jobs.match_diary_entries, person_id, entries, choices)
            if entries
            else []
        )
        drafts = await posts.prepare_posts(diary, matched_entries)
        async with self._begin_if_followed(diary) as tx:
            # If the catalogue has changed, the diary stays due and is matched again.
            if not tx or catalogue is not worker.catalogue:
                return
            if matched_entries:
                added_films = await writing.write_diary_entries(
                    tx, diary, matched_entries, self._clock()
                )
                await posts.schedule_posts(tx, person_id, drafts, added_films)
            if feed is not None:
                await sync_with_feed(tx, person_id, feed)
            if updated_diary:
                await diaries.upsert_diary(tx, updated_diary)

    async def _schedule_retry(self, diary: Diary, error_kind: FeedErrorKind) -> None:
        """Record the failure, and schedule a retry with exponential backoff of up to a day."""
        now = self._clock()
        delay_seconds = min(
            _get_poll_interval(now - diary.active_at) * 2 ** min(diary.failure_count, 10), DAY
        )
        due_at = max(now + delay_seconds, self._resources.feeds.backoff_until)
        async with self._begin_if_followed(diary) as tx:
            if tx:
                failed_diary = replace(
                    diary,
                    due_at=due_at,
                    failure_count=diary.failure_count + 1,
                    error_kind=error_kind,
                )
                await diaries.upsert_diary(tx, failed_diary)

    @asynccontextmanager
    async def _begin_if_followed(self, diary: Diary) -> AsyncIterator[Transaction | None]:
        """Yield a transaction, or None if `diary` is no longer followed.

        Its owner may have unfollowed it or erased their data while the feed was being fetched.
        """
        async with self._db.begin_transaction() as tx:
            stored_diary = await diaries.find_diary(tx, diary.person_id)
            yield tx if stored_diary and stored_diary.username == diary.username else None


def _get_poll_interval(inactive_seconds: int) -> int:
    return next(
        (
            interval
            for threshold, interval in INACTIVE_POLL_INTERVALS.items()
            if inactive_seconds >= threshold
        ),
        POLL_INTERVAL_SECONDS,
    )
