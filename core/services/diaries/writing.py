"""Writing diary entries to a person's history. In a conflict, the most recent rating wins."""

from collections.abc import Sequence
from dataclasses import replace

from core.catalogue.film import Film
from core.durations import DAY
from core.models.diaries import Diary
from core.models.nights import Night
from core.models.people import NO_CLUB
from core.services.diaries.jobs import MatchedDiaryEntry
from core.services.imports.writing import store_imported_films
from core.storage.engine import documents
from core.storage.engine.database import Transaction
from core.storage.queries.imports import diaries, diary_posts, diary_undo
from core.storage.queries.imports.diaries import StoredDiaryEntry
from core.storage.queries.imports.diary_undo import Account


async def write_diary_entries(
    tx: Transaction, diary: Diary, matched_entries: Sequence[MatchedDiaryEntry], now: int
) -> dict[int, Film]:
    """Store `matched_entries` and apply them to the person's ratings and marks.

    Return the stored film of each new entry that may be posted, by entry number.
    """
    person_id, added_films = diary.person_id, {}
    stored_entries = await diaries.list_stored_entries(tx, person_id)
    ambiguous_entries = await diaries.list_ambiguous_entries(tx, person_id)
    new_ids = await store_imported_films(
        tx, person_id, [line.film for _, line in matched_entries if line.film]
    )
    for source, line in matched_entries:
        previous_entry = (
            None if source.number in ambiguous_entries else stored_entries.get(source.number)
        )
        if previous_entry and previous_entry.score == source.entry.score:
            continue  # A concurrent poll has already stored this entry.
        film = line.film and replace(line.film, id=line.film.id or new_ids[line.film])
        await diaries.upsert_diary_entry(
            tx,
            person_id,
            source.number,
            StoredDiaryEntry(source.entry.score, film.id if film else None, diary.account_id),
            watched_at=source.watched_at,
            logged_at=source.logged_at,
            question=documents.serialize_document(source) if line.candidates and not film else None,
        )
        if previous_entry:
            await diary_posts.update_stars(tx, person_id, source.number, line.stars)
        if film and await _apply_entry(
            tx, diary, MatchedDiaryEntry(source, line), film, previous_entry, now
        ):
            added_films[source.number] = film
    return added_films


async def _apply_entry(
    tx: Transaction,
    diary: Diary,
    matched_entry: MatchedDiaryEntry,
    film: Film,
    previous_entry: StoredDiaryEntry | None,
    now: int,
) -> bool:
    """Write the entry's rating or seen mark, unless newer data supersedes it.

    `previous_entry` is the stored version of an edited entry. Return True if the entry may be
    posted.
    """
    (source, line), person_id = matched_entry, diary.person_id
    account = Account(person_id, diary.account_id)
    logged_at = min(source.logged_at, now)
    watched_at = min(source.watched_at, logged_at)
    # A feed has no edit times, so use the previous fetch time, which is a lower bound.
    modified_at = max(logged_at, diary.fetched_at) if previous_entry else logged_at
    is_rated = await diaries.is_film_rated(tx, person_id, film.id)
    if not is_rated and await diaries.was_unrated_since(tx, person_id, film, modified_at):
        return False
    await diary_undo.delete_outdated_marks(tx, account, film.id, logged_at)
    if line.stars is None:
        if not is_rated:
            await diary_undo.upsert_seen_mark(tx, account, film.id, watched_at)
        return not previous_entry
    prior_rated_at, is_outdated = 0, False
    if prior_rating := await diary_undo.find_prior_rating(tx, person_id, film.id):
        # An undated rating is replaced only by entries logged after the diary was followed.
        prior_rated_at = prior_rating.rated_at or min(diary.post_after + 1, now)
        # A day after noon in UTC, the watched date has ended in every time zone.
        is_earlier_viewing = source.watched_at + DAY <= prior_rated_at
        # For example, the prior rating was imported from the entry that is now being edited.
        is_same_rating = previous_entry is not None and previous_entry.score == prior_rating.stars
        is_outdated = modified_at < prior_rated_at or (is_earlier_viewing and not is_same_rating)
    if is_outdated or await diaries.has_later_rated_viewing(tx, person_id, source.number):
        return not previous_entry
    effective_at = now if previous_entry else logged_at
    sealing_clubs = await diaries.list_sealing_clubs(tx, person_id, film.id, effective_at)
    # A seal applies by `rated_at`, and `watched_at` may be earlier than the night's start.
    rated_at = (
        effective_at
        if sealing_clubs
        else max(modified_at if previous_entry else watched_at, prior_rated_at)
    )
    for scope_id in [club_id for club_id, is_sharing in sealing_clubs.items() if is_sharing] or [
        NO_CLUB
    ]:
        await diary_undo.upsert_diary_rating(
            tx, account, film.id, line.stars, scope_id=scope_id, rated_at=rated_at
        )
    return not previous_entry


async def add_diary_ratings_to_night(tx: Transaction, night: Night) -> None:
    """Add the diary ratings of the night's film to its club.

    The entries may predate the recording of the night, or their authors' consent to sharing.
    """
    assert night.film
    for person_id, account_id, stars, rated_at in await diaries.list_diary_ratings_for_night(
        tx, night
    ):
        account, scope_id = Account(person_id, account_id), night.club_id
        await diary_undo.upsert_diary_rating(
            tx, account, night.film.id, stars, scope_id=scope_id, rated_at=rated_at
        )
