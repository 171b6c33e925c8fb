"""The /letterboxd cards: account preview, status, undo and prompts for ambiguous films."""

from discord import ButtonStyle, ui

from bot.actions.diaries import (
    AnswerFilm,
    AskFilm,
    AskUsername,
    FollowDiary,
    OfferImport,
    PickFilm,
    RejectAccount,
    SetPosting,
    ShowDiary,
    SubmitUsername,
    UndoDiary,
)
from bot.views.card import (
    MAX_CHOICES,
    Card,
    Component,
    Form,
    build_button,
    build_menu,
    build_notice_card,
    build_row,
)
from bot.views.confirmation import build_confirmation_card
from bot.views.text import (
    escape_markdown,
    format_count,
    format_film_label,
    format_genres,
    format_stars,
    format_subtext,
    join_lines,
    join_with_dots,
)
from core.formats.exports.entries import Entry
from core.formats.exports.feed import MAX_FEED_ENTRIES
from core.models.diaries import RatingCounts
from core.services.diaries.diaries import DiaryPreview, DiaryStatus
from core.services.diaries.jobs import MatchedDiaryEntry
from core.services.imports.matching import UNSTORED_FILM_ID
from core.sources.letterboxd import describe_feed_error

MAX_PREVIEW_ENTRIES = 5


def build_follow_button() -> Component:
    return build_button("Follow my diary", AskUsername())


def build_username_form() -> Form:
    field = ui.TextInput[Form](custom_id="username", max_length=200)
    question = ui.Label[Form](text="Your Letterboxd name or profile link", component=field)
    return Form("Follow your diary", SubmitUsername(), question)


def build_account_preview_card(preview: DiaryPreview) -> Card:
    username, (added_count, replaced_count) = preview.username, preview.counts
    latest_entries = [feed_entry.entry for feed_entry in reversed(preview.entries)][
        :MAX_PREVIEW_ENTRIES
    ]
    return Card(
        join_lines(
            "### Is this you?",
            f"**{escape_markdown(username)}** on Letterboxd",
            *(
                f"- {join_with_dots(_format_entry_title(entry), _format_rating_and_date(entry))}"
                for entry in latest_entries
            ),
            None if latest_entries else "This diary has no entries yet.",
        ),
        f"Following it adds **{format_count(added_count, 'rating')}** and replaces "
        f"**{format_count(replaced_count, 'rating')}** of yours.",
        format_subtext(
            "Its entries become your ratings, now and as you log more, and replace older ones. "
            "A club sees them only if you share your history with it. **Not my diary** undoes it."
        ),
        build_row(
            build_button("Yes, follow it", FollowDiary(username), ButtonStyle.success),
            build_button("No", RejectAccount()),
        ),
    )


def build_diary_status_card(status: DiaryStatus) -> Card:
    diary, channel_id = status.diary, status.channel_id
    return Card(
        join_lines(
            f"### Following {escape_markdown(diary.username)} on Letterboxd",
            f"Diary entries in your history: **{status.entry_count:,}**.",
            join_with_dots(
                f"Last read <t:{diary.fetched_at}:R>" if diary.fetched_at else None,
                f"next check <t:{diary.due_at}:R>" if status.is_enabled else None,
            ),
        ),
        None if status.is_enabled else "**Whoever runs me has turned diaries off.**",
        diary.error_kind
        and f"**The last check failed.** "
        f"{describe_feed_error(diary.error_kind)} Your ratings are safe, and I "
        "keep trying. `/letterboxd follow` takes a new name.",
        f"**Some entries from before <t:{diary.gap_at}:D> may be missing:** Letterboxd shows me "
        f"only the last {MAX_FEED_ENTRIES}. An import fills the gap."
        if diary.gap_at
        else None,
        f"I am not sure of **{format_count(status.ambiguous_count, 'film')}**, "
        "and wait for your answer."
        if status.ambiguous_count
        else None,
        _describe_posting(status) if channel_id else None,
        format_subtext(
            "Older entries, and ratings outside your diary, come with an import. "
            "`/letterboxd stop` ends this and keeps your ratings."
        ),
        build_row(
            build_button(
                f"Settle {format_count(status.ambiguous_count, 'title')}",
                AskFilm(),
                ButtonStyle.primary,
            )
            if status.ambiguous_count
            else None,
            build_button("Stop posting here", SetPosting(False)) if status.is_posted else None,
            build_button("Post my entries", SetPosting(True), ButtonStyle.success)
            if channel_id and not status.is_posted
            else None,
            build_button("Import older history", OfferImport()),
        ),
        build_row(
            build_button("Not my diary", UndoDiary(diary.account_id)),
            None
            if status.former_account_id is None
            else build_button("Undo my earlier diary", UndoDiary(status.former_account_id)),
        ),
    )


def build_stopped_card(text: str, former_account_id: int | None) -> Card:
    if former_account_id is None:
        return build_notice_card(text)
    return Card(text, build_row(build_button("Not my diary", UndoDiary(former_account_id))))


def build_undo_confirmation(action: UndoDiary, counts: RatingCounts) -> Card:
    consequences = (
        f"This removes {format_count(counts.added_count, 'rating')} that it added, and restores "
        f"{format_count(counts.replaced_count, 'rating')} that it replaced and your lists. "
        "What you have rated since stays, and that diary is no longer followed."
    )
    return build_confirmation_card(action, "Undo this diary?", consequences, "Yes, undo it")


def build_undone_card(counts: RatingCounts) -> Card:
    return build_notice_card(
        f"That diary is undone: {format_count(counts.added_count, 'rating')} removed, "
        f"{counts.replaced_count:,} restored."
    )


def build_diary_question_card(question: MatchedDiaryEntry) -> Card:
    number, entry = question.source.number, question.line.entry
    options = {
        str(film.id): format_film_label(film, 60)
        + (f" · {format_genres(film)}"[:40] if film.genres else "")
        for film in question.line.candidates[:MAX_CHOICES]
    }
    return Card(
        join_lines(
            f"### Which film is {_format_entry_title(entry)}?",
            format_subtext(_format_rating_and_date(entry)),
        ),
        build_menu("Choose the film…", PickFilm(number), options),
        build_row(
            build_button("A different film", AnswerFilm(number, UNSTORED_FILM_ID)),
            build_button("Leave out", AnswerFilm(number, None)),
            build_button("Later", ShowDiary()),
        ),
    )


def _describe_posting(status: DiaryStatus) -> str:
    if status.is_disputed:
        return (
            "**Another member here follows this account too,** so its entries are not posted "
            f"in <#{status.channel_id}> until one of you stops, or a manager removes one of you."
        )
    if status.is_posted:
        return f"Your new entries are posted in <#{status.channel_id}>."
    return (
        f"Shall I post your new entries in <#{status.channel_id}>? Everyone there would see "
        "your name here and on Letterboxd, your stars and the start of each review."
    )


def _format_entry_title(entry: Entry) -> str:
    return escape_markdown(entry.title) + (f" ({entry.year})" if entry.year else "")


def _format_rating_and_date(entry: Entry) -> str:
    return join_with_dots(
        format_stars(entry.score) if entry.score and 0 < entry.score <= 5 else None,
        f"{entry.when.day} {entry.when:%b %Y}" if entry.when else None,
    )
