"""The /import cards: help, preview, result and undo summary."""

from collections.abc import Sequence

from discord import ButtonStyle

from bot.actions.imports import (
    ApplyImport,
    AskTitle,
    CancelImport,
    SetPerson,
    SetScale,
    ShowImport,
    UndoImport,
)
from bot.actions.predictions import Recommend
from bot.views.card import (
    Attachment,
    Card,
    Component,
    Part,
    build_button,
    build_menu,
    build_page_buttons,
    build_row,
)
from bot.views.text import (
    escape_markdown,
    format_count,
    format_subtext,
    join_lines,
    join_with_and,
    join_with_dots,
    truncate_text,
)
from core.formats.exports.entries import EntryKind
from core.formats.exports.limits import MAX_FILE_BYTES
from core.models.imports import AppliedImport
from core.models.paging import locate_page
from core.services.imports.changes import LineChange
from core.services.imports.imports import UNDO_DAYS
from core.services.imports.jobs import ImportSummary
from core.services.imports.plan import MatchStatus
from core.services.imports.writing import UndoSummary

KIND_LABELS = {
    EntryKind.RATING: "rating",
    EntryKind.WATCHED: "watched film",
    EntryKind.WATCHLIST: "watchlist film",
    EntryKind.NOT_INTERESTED: "“not interested” mark",
    EntryKind.NOT_SEEN: "“haven't seen” mark",
}
SCALES = (4, 5, 10, 20, 100)
MAX_REASONS = 4
MAX_REMARKS = 3
MAX_UNDOABLE_IMPORTS = 3
MAX_CLUBS = 10
NAMES_PER_PAGE = 25


def build_import_help_card(undoable_imports: Sequence[AppliedImport]) -> Card:
    return Card(
        join_lines(
            "### Bring your ratings",
            "Give `/import` a file. You see what it would do before anything is saved.",
            "- **Letterboxd:** the zip from Settings › Data › Export your data",
            "- **IMDb:** Your ratings or Watchlist › Export",
            "- **Trakt, Simkl, Netflix, Criticker, Filmweb, MovieLens.org:** the site's export",
            "- **A sheet:** CSV or xlsx, with Title, Year and Rating, or a column for each member",
            format_subtext(f"Up to {MAX_FILE_BYTES / 1e6:.0f} MB. Only you see the preview."),
        ),
        "### Recent imports" if undoable_imports else None,
        *(
            part
            for applied_import in undoable_imports[:MAX_UNDOABLE_IMPORTS]
            for part in (
                f"{escape_markdown(applied_import.file_name, 80)}, "
                f"<t:{applied_import.applied_at}:R>",
                build_row(
                    build_button(
                        f"Undo {truncate_text(applied_import.file_name, 30)}",
                        UndoImport(applied_import.id),
                    )
                ),
            )
        ),
    )


def build_import_preview_card(summary: ImportSummary, club_names: Sequence[str], page: int) -> Card:
    """Return the preview. `club_names` lists the clubs that will see the imported ratings."""
    heading = join_lines(
        f"### Import from {summary.source}", format_subtext(escape_markdown(summary.file_name, 80))
    )
    cancel_button = build_button("Cancel", CancelImport(summary.import_id))
    if summary.needs_person:
        question = "**Which of these are you?** The file holds several people's ratings."
        return Card(heading, question, *_build_person_menu(summary, page), build_row(cancel_button))
    conflict_count = summary.changes[EntryKind.RATING, LineChange.CONFLICT]
    write_count = sum(
        entry_count for (_, change), entry_count in summary.changes.items() if change.is_written
    )
    return Card(
        heading,
        *_build_person_menu(summary, page),
        _describe_match_counts(summary),
        _format_scale_question(summary)
        if summary.needs_scale
        else _describe_changes(summary, is_applied=False),
        _build_scale_menu(summary),
        _describe_visibility(club_names),
        Attachment(*summary.report),
        join_lines(
            *(
                format_subtext(escape_markdown(remark, 300))
                for remark in summary.remarks[:MAX_REMARKS]
            ),
            format_subtext("Nothing is saved yet. The report lists every row."),
        ),
        build_row(
            build_button(
                "Import",
                ApplyImport(summary.import_id),
                ButtonStyle.success,
                enabled=write_count > 0 and not summary.needs_scale,
            ),
            build_button(
                f"Import and replace {conflict_count:,}", ApplyImport(summary.import_id, True)
            )
            if conflict_count and not summary.needs_scale
            else None,
            _build_resolve_button(summary),
            cancel_button,
        ),
    )


def build_imported_card(summary: ImportSummary) -> Card:
    statuses = summary.statuses
    omitted_texts = [
        f"{statuses[status]:,} {status}"
        for status in (MatchStatus.AMBIGUOUS, MatchStatus.SKIPPED)
        if statuses[status]
    ]
    return Card(
        join_lines(
            f"### Imported from {summary.source}",
            _describe_changes(summary, is_applied=True),
            f"Left out: {' and '.join(omitted_texts)}." if omitted_texts else None,
        ),
        Attachment(*summary.report),
        format_subtext(
            f"You can undo this for {UNDO_DAYS} days: here, or with `/import` and no file."
        ),
        build_row(
            build_button("Recommend films", Recommend(), ButtonStyle.primary),
            build_button("Undo", UndoImport(summary.import_id)),
        ),
    )


def build_import_undone_card(result: UndoSummary) -> Card:
    outcomes = (
        (result.removed_count, "rating", "removed"),
        (result.restored_count, "earlier rating", "put back"),
        (result.removed_mark_count, "film", "taken off your lists"),
        (result.reverted_move_count, "corrected film", "put back"),
        (result.retained_count, "rating", "that you gave or imported since kept"),
    )
    items = (
        f"- {format_count(entry_count, noun)} {outcome_text}"
        for entry_count, noun, outcome_text in outcomes
        if entry_count
    )
    return Card(join_lines("### Import undone", *items))


def _build_person_menu(summary: ImportSummary, page: int) -> list[Part]:
    if not (people := summary.person_names):
        return []
    page_position = locate_page(page, len(people), NAMES_PER_PAGE)
    page_names = list(enumerate(people))[page_position.offset :][:NAMES_PER_PAGE]
    options = {str(index): truncate_text(name, 100) for index, name in page_names}
    return [
        None
        if summary.person_index is None
        else f"The ratings of **{escape_markdown(people[summary.person_index])}**",
        build_menu(
            "Choose your name…", SetPerson(summary.import_id), options, str(summary.person_index)
        ),
        build_row(*build_page_buttons(ShowImport(summary.import_id), page_position)),
    ]


def _describe_visibility(club_names: Sequence[str]) -> str:
    if not club_names:
        return format_subtext(
            "No club sees these ratings until you choose to share your history with it."
        )
    names = [f"**{escape_markdown(name, 60)}**" for name in club_names[:MAX_CLUBS]]
    names += (
        [format_count(len(club_names) - MAX_CLUBS, "other club")]
        if len(club_names) > MAX_CLUBS
        else []
    )
    return (
        f"{join_with_and(names)} will see these ratings at once, "
        "since you share your history there. "
        "`/privacy` in a server changes that."
    )


def _describe_match_counts(summary: ImportSummary) -> str:
    counts = summary.statuses
    descriptions = {
        MatchStatus.MATCHED: "matched** in the catalogue",
        MatchStatus.NEW: "new** to the catalogue, and kept all the same",
        MatchStatus.AMBIGUOUS: "ambiguous**, left out unless settled",
        MatchStatus.SKIPPED: f"skipped:** {_describe_skip_reasons(summary)}",
    }
    return join_lines(
        *(
            f"- **{counts[status]:,} {text}"
            for status, text in descriptions.items()
            if counts[status]
        )
    )


def _describe_skip_reasons(summary: ImportSummary) -> str:
    reasons = summary.skip_reasons
    top_reasons = reasons.most_common(MAX_REASONS)
    other_count = reasons.total() - sum(entry_count for _, entry_count in top_reasons)
    return join_with_dots(
        *(
            escape_markdown(reason, 150) + (f" ({entry_count:,})" if len(reasons) > 1 else "")
            for reason, entry_count in top_reasons
        ),
        f"other reasons ({other_count:,})" if other_count else None,
    )


def _describe_changes(summary: ImportSummary, *, is_applied: bool) -> str:
    changes = summary.changes
    added_counts = {noun: changes[kind, LineChange.ADD] for kind, noun in KIND_LABELS.items()}
    added_texts = [
        f"**{format_count(entry_count, noun)}**"
        for noun, entry_count in added_counts.items()
        if entry_count
    ]
    replaced_count, redated_count = (
        changes[EntryKind.RATING, LineChange.REPLACE],
        changes[EntryKind.RATING, LineChange.REDATE],
    )
    unchanged_count, kept_count, moved_count, conflict_count, note_count = (
        sum(changes[kind, change] for kind in EntryKind)
        for change in (
            LineChange.SAME,
            LineChange.KEEP,
            LineChange.MOVE,
            LineChange.CONFLICT,
            LineChange.ADD_NOTE,
        )
    )
    return join_lines(
        f"{'Added' if is_applied else 'This adds'} {join_with_and(added_texts)}."
        if added_texts
        else None,
        f"{'Replaced' if is_applied else 'It replaces'} "
        f"**{format_count(replaced_count, 'older rating')}**."
        if replaced_count
        else None,
        f"The same stars under a later date: {format_count(redated_count, 'rating')}."
        if redated_count
        else None,
        f"The same stars, now with a note: {format_count(note_count, 'rating')}."
        if note_count
        else None,
        f"{'Corrected' if is_applied else 'It corrects'} "
        f"**{format_count(moved_count, 'film')}** that an earlier "
        "import mistook for another."
        if moved_count
        else None,
        None
        if added_texts
        or replaced_count
        or redated_count
        or note_count
        or moved_count
        or conflict_count
        else "**Nothing new to import.**",
        f"For **{format_count(conflict_count, 'film')}** "
        "you have other stars that are no newer than the "
        "file's, as after a wrong scale. "
        f"They stay{'' if is_applied else ' unless you replace them'}."
        if conflict_count
        else None,
        f"You already had {unchanged_count:,} of the file's entries." if unchanged_count else None,
        f"For {format_count(kept_count, 'film')}, "
        "what you have stays: the file's entry is not newer."
        if kept_count
        else None,
    )


def _format_scale_question(summary: ImportSummary) -> str:
    scores = summary.unscaled_scores
    return (
        "**What is the best rating that you could give?** The file does not say. "
        f"Its ratings run from {min(scores):g} to {max(scores):g}."
    )


def _build_scale_menu(summary: ImportSummary) -> Part:
    if not (scores := summary.unscaled_scores):
        return None
    # Use the 90th percentile, so that a few mistyped scores do not exclude the correct scale.
    percentile_90 = scores[int(0.9 * (len(scores) - 1))]
    options = {
        str(scale_max): f"Out of {scale_max}"
        for scale_max in SCALES
        if scale_max >= min(percentile_90, max(SCALES))
    }
    return build_menu("Choose the scale…", SetScale(summary.import_id), options, str(summary.scale))


def _build_resolve_button(summary: ImportSummary) -> Component | None:
    if unresolved_positions := summary.unresolved_positions:
        label = f"Settle {format_count(len(unresolved_positions), 'title')}"
        return build_button(
            label, AskTitle(summary.import_id, unresolved_positions[0]), ButtonStyle.primary
        )
    return (
        build_button("Change my answers", AskTitle(summary.import_id, 0))
        if summary.has_ambiguous_entries
        else None
    )
