"""The /export cards, which attach a person's history or a club's ratings as files."""

from bot.views.card import Attachment, Card
from bot.views.imports.imports import KIND_LABELS
from bot.views.text import format_count, format_subtext, join_lines, join_with_dots
from core.services.imports.exports import ClubExport, PersonalExport


def build_own_export_card(export: PersonalExport) -> Card:
    count_texts = [
        format_count(export.counts[kind], noun)
        for kind, noun in KIND_LABELS.items()
        if export.counts[kind]
    ]
    return Card(
        join_lines(
            "### Your export",
            join_with_dots(
                *count_texts, format_count(export.note_count, "note") if export.note_count else ""
            ),
        ),
        "**Ratings, notes and lists,** for a spreadsheet. `/import` restores them.",
        Attachment(*export.history_file),
        "**For Letterboxd:** ratings and watched films, for Settings › Data › Import there.",
        Attachment(*export.letterboxd_file),
        format_subtext(
            "Notes are left out of this one, since Letterboxd would publish them as reviews."
        )
        if export.note_count
        else None,
        "**Everything else** that is stored about you." if export.other_files else None,
        *(Attachment(*download) for download in export.other_files),
    )


def build_club_export_card(export: ClubExport) -> Card:
    return Card(
        join_lines(
            "### This club's ratings",
            f"{format_count(export.rating_count, 'rating')} "
            f"from {format_count(export.member_count, 'member')}: "
            "those given here, and the histories that members chose to share.",
        ),
        Attachment(*export.table),
        format_subtext("`matinee predict`, `recommend` and `evaluate` read this table."),
    )
