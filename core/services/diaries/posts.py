"""Posting new diary entries in the clubs for which the diary's owner has opted in."""

from collections.abc import Mapping, Sequence

from core.catalogue.film import Film
from core.durations import DAY
from core.errors import ErrorCode, MatineeError
from core.formats.exports.feed import MAX_FEED_ENTRIES, DiaryEntry
from core.models.diaries import Diary, PostContent, PostedEntry
from core.models.jobs import PostKind
from core.models.requester import Requester
from core.services.clubs.withdrawals import Withdrawal, WithdrawalService
from core.services.diaries.jobs import MatchedDiaryEntry
from core.services.service import Service
from core.storage.engine.database import Transaction
from core.storage.queries import films, jobs
from core.storage.queries.clubs import club_settings, people
from core.storage.queries.imports import diaries, diary_posts

NOT_FOLLOWING_MESSAGE = "I follow no diary of yours. /letterboxd follow starts that."
RETENTION_SECONDS = 30 * DAY
"""The retention period of a post. It exceeds the longest time that a post can wait for a reveal."""

PostEntriesByClub = dict[int, list[PostedEntry]]
"""The entries to post, by club id."""


class DiaryPostService(Service):
    async def enable_posting(self, requester: Requester) -> None:
        async with self._db.begin_transaction() as tx:
            if not await diaries.find_diary(tx, requester.person_id):
                raise MatineeError(NOT_FOLLOWING_MESSAGE, ErrorCode.DIARY_NOT_FOLLOWED)
            await people.enrol_person(
                tx, requester.person_id, requester.club_id, requester.name, self._clock()
            )
            await diary_posts.insert_audience(tx, requester.club_id, requester.person_id)

    async def disable_posting(self, requester: Requester) -> None:
        await WithdrawalService(self._resources).apply_withdrawal(
            Withdrawal.UNPOST, requester.club_id, requester.person_id
        )

    async def prepare_posts(
        self, diary: Diary, matched_entries: Sequence[MatchedDiaryEntry]
    ) -> PostEntriesByClub:
        """Return the entries to post in each club, with the predicted stars of unrated films.

        Call this before the entries are written, so that a prediction cannot use the actual rating.
        """
        new_entries = [
            diary_entry
            for diary_entry in matched_entries
            if diary_entry.source.logged_at > diary.post_after
        ]
        drafts: PostEntriesByClub = {}
        for club_id in (
            await diary_posts.list_audience_club_ids(self._db, diary.person_id)
            if new_entries
            else []
        ):
            if await diaries.is_username_disputed(self._db, club_id, diary):
                continue
            context = await self._contexts.get_context(
                Requester(diary.person_id, "", club_id, is_public=True)
            )
            profile, drafts[club_id] = context.requester_profile, []
            for source, line in new_entries:
                if film := line.film:
                    is_unrated = film.id and profile.find_stars(film.id) is None
                    predicted_stars = (
                        context.predict_stars(profile.member, film) if is_unrated else None
                    )
                    review_fields = (
                        source.is_rewatch,
                        source.review,
                        source.has_spoilers,
                        source.path,
                    )
                    drafts[club_id].append(
                        PostedEntry(
                            source.number, film, line.stars, predicted_stars, *review_fields
                        )
                    )
        return drafts

    async def schedule_posts(
        self,
        tx: Transaction,
        person_id: int,
        drafts: PostEntriesByClub,
        added_films: Mapping[int, Film],
    ) -> None:
        """Schedule one post per club, and a separate post for each sealed film.

        `added_films` maps the number of each entry that may be posted to its stored film.
        """
        now = self._clock()
        for club_id in await diary_posts.list_audience_club_ids(tx, person_id):
            if not (
                channel_id := (await club_settings.get_club_settings(tx, club_id)).diary_channel_id
            ):
                continue
            batches: dict[int | None, list[PostedEntry]] = {}
            for entry in drafts.get(club_id, []):
                if not (film := added_films.get(entry.number)):
                    continue
                if film.id < 0:  # Register it in the club, so that other members can rate it.
                    await films.insert_added_film(tx, film.id, person_id, club_id)
                sealing_clubs = await diaries.list_sealing_clubs(tx, person_id, film.id, now)
                batches.setdefault(film.id if sealing_clubs else None, []).append(
                    entry._replace(film=film)
                )
            for entries in batches.values():
                post = await diary_posts.insert_diary_post(
                    tx, person_id, club_id, channel_id, entries, now
                )
                await jobs.schedule_job(tx, PostKind.DIARY, post, now)

    async def find_post_content(self, post_id: int) -> PostContent | None:
        """Return the post's content, or None if it is withdrawn, disputed or awaiting a reveal."""
        header = await diary_posts.find_post_header(self._db, post_id)
        if not header or not (diary := await diaries.find_diary(self._db, header.person_id)):
            return None
        entries = await diary_posts.list_posted_entries(self._db, post_id)
        for entry in entries:
            if await diaries.list_sealing_clubs(
                self._db, diary.person_id, entry.film.id, self._clock()
            ):
                return None
        if header.is_sent or (
            entries and not await diaries.is_username_disputed(self._db, header.club_id, diary)
        ):
            return PostContent(header.member_name, diary.username, entries)
        return None

    async def delete_expired_posts(self) -> None:
        async with self._db.begin_transaction() as tx:
            await diary_posts.delete_expired_posts(tx, self._clock() - RETENTION_SECONDS)


async def sync_with_feed(tx: Transaction, person_id: int, feed: Sequence[DiaryEntry]) -> None:
    """Apply edits and deletions on Letterboxd to the person's posts. `feed` is the whole feed."""
    entries_by_number = {diary_entry.number: diary_entry for diary_entry in feed}
    for number, watched_at, logged_at in await diary_posts.list_entry_times(tx, person_id):
        if source := entries_by_number.get(number):
            await diary_posts.update_review(
                tx,
                person_id,
                number,
                source.review,
                has_spoilers=source.has_spoilers,
                is_rewatch=source.is_rewatch,
            )
        else:
            # An entry older than every entry of a full feed may be truncated rather than deleted.
            is_deleted = len(feed) < MAX_FEED_ENTRIES or any(
                diary_entry.watched_at < watched_at and diary_entry.logged_at < logged_at
                for diary_entry in feed
            )
            await diary_posts.delete_entry(tx, person_id, number, only_unsent=not is_deleted)
