"""The /manage import-sheet cards: help, preview of the parsed sheet, result and undo."""

from itertools import batched
from typing import Any

from discord import ButtonStyle, SelectOption, ui

from bot.actions.sheets import (
    ApplySheet,
    CancelSheet,
    ConfirmPeople,
    RepostSheet,
    SetDateOrder,
    SetOmissions,
    SetSheetScale,
    ShowNames,
    ShowTitles,
    UndoSheet,
)
from bot.views.card import Attachment, Card, Part, build_button, build_menu, build_row
from bot.views.confirmation import build_confirmation_card
from bot.views.formatters import format_date, format_mention
from bot.views.text import (
    escape_markdown,
    format_count,
    format_subtext,
    join_lines,
    join_with_dots,
    truncate_text,
)
from core.formats.club_sheets.records import Tab
from core.models.sheets import Sheet, SheetColumn
from core.services.imports.imports import UNDO_DAYS
from core.services.sheets.jobs import SheetPreview
from core.services.sheets.omissions import OMISSIONS_PER_MENU, make_name_key
from core.services.sheets.plan import RowOutcome
from core.services.sheets.sheets import ACCEPT_DAYS

DAY_FIRST = "day"
SCALES = (3, 4, 5, 6, 7, 10, 12, 20, 25, 50, 100)

_MAX_TABS = 3
_MAX_REMARKS = 7
_MAX_OMISSION_MENUS = 4
_MAX_NAMES = 8
_MAX_SHEETS = 5
_DATE_ORDER_LABELS = {
    DAY_FIRST: "Day first: 1/2 is 1 February",
    "month": "Month first: 1/2 is January 2",
}


def build_sheet_help_card(recent_sheets: list[Sheet]) -> Card:
    return Card(
        join_lines(
            "### Bring in the club's past",
            "Give this command the club's sheet as `file`: a workbook or a CSV file, with a row "
            "for each film and a column for each member, or the other way round, or with a tab "
            "for each member or round. Columns for the "
            "date and for who picked help. You see how it was read before anything is saved.",
        ),
        *(
            part
            for sheet in recent_sheets[:_MAX_SHEETS]
            for part in _build_recent_sheet_parts(sheet)
        ),
    )


def _build_recent_sheet_parts(sheet: Sheet) -> list[Part]:
    return [
        join_with_dots(
            f"**{escape_markdown(sheet.file_name)}**", format_date(sheet.imported_at or 0)
        ),
        build_row(
            build_button("Match names", ShowNames(sheet.id)),
            build_button("Post its card again", RepostSheet(sheet.id)),
            build_button("Undo", UndoSheet(sheet.id)),
        ),
    ]


def build_sheet_preview_card(sheet_preview: SheetPreview) -> Card:
    sheet_id, answers, tabs = sheet_preview.sheet.id, sheet_preview.answers, sheet_preview.tabs
    scale_options = {str(scale_max): f"Out of {scale_max}" for scale_max in SCALES}
    date_order = None if answers.day_first is None else DAY_FIRST if answers.day_first else "month"
    low_tab_names = ", ".join(tab.name for tab in sheet_preview.low_scale_tabs)
    return Card(
        join_lines(
            f"### {escape_markdown(sheet_preview.sheet.file_name)}",
            sheet_preview.average_mismatch
            and f"**{escape_markdown(sheet_preview.average_mismatch, 220)}**",
            *(_describe_tab(tab, is_only_tab=len(tabs) == 1) for tab in tabs[:_MAX_TABS]),
            f"…and {format_count(len(tabs) - _MAX_TABS, 'more tab')}" if tabs[_MAX_TABS:] else None,
        ),
        _describe_outcomes(sheet_preview),
        join_lines(
            _describe_name_matches(sheet_preview.columns), _format_excluded_columns(sheet_preview)
        ),
        join_lines(
            *(
                format_subtext(escape_markdown(remark, 140))
                for remark in sheet_preview.remarks[:_MAX_REMARKS]
            )
        ),
        "**What is the best rating that a member could give?**"
        if sheet_preview.needs_scale
        else None,
        build_menu("Choose the scale…", SetSheetScale(sheet_id), scale_options, str(answers.scale))
        if sheet_preview.has_ambiguous_scale
        else None,
        f"And in {escape_markdown(low_tab_names, 100)}, where no rating is above 5?"
        if low_tab_names
        else None,
        build_menu(
            "Choose that scale…",
            SetSheetScale(sheet_id, True),
            scale_options,
            str(answers.low_scale),
        )
        if low_tab_names
        else None,
        "**Which way round are the dates?**" if sheet_preview.needs_order else None,
        build_menu("Choose the order…", SetDateOrder(sheet_id), _DATE_ORDER_LABELS, date_order)
        if sheet_preview.has_ambiguous_date_order
        else None,
        _format_people_question(sheet_preview) if sheet_preview.needs_people else None,
        *_build_omission_menus(sheet_preview),
        Attachment(sheet_preview.report.name, sheet_preview.report.data),
        build_row(
            build_button("These are the people", ConfirmPeople(sheet_id), ButtonStyle.primary)
            if sheet_preview.needs_people
            else None,
            build_button(
                "Import",
                ApplySheet(sheet_id),
                ButtonStyle.primary,
                enabled=sheet_preview.is_ready and sheet_preview.has_changes,
            ),
            build_button("Match names", ShowNames(sheet_id)) if sheet_preview.columns else None,
            build_button("Settle titles", ShowTitles(sheet_id))
            if sheet_preview.ambiguous_nights
            else None,
            build_button("Cancel", CancelSheet(sheet_id)),
        ),
    )


def _format_excluded_columns(sheet_preview: SheetPreview) -> str | None:
    descriptions = []
    for position, name in sheet_preview.excluded_names.items():
        reason = sheet_preview.omissions[make_name_key(position)].reason
        descriptions.append(f"{name} ({reason})" if reason else name)
    return (
        f"**Not counted as people:** {escape_markdown(', '.join(descriptions), 300)}"
        if descriptions
        else None
    )


def _format_people_question(sheet_preview: SheetPreview) -> str:
    names = escape_markdown(", ".join(sheet_preview.ambiguous_names), 200)
    return join_lines(
        "**Which columns are people?**",
        f"I count these, but am not sure of them: {names}." if names else None,
        "In the menu, tick what is to be left out, and untick anyone who is a person. "
        "Then press **These are the people**.",
    )


def _build_omission_menus(sheet_preview: SheetPreview) -> list[Part]:
    omitted_keys = sheet_preview.answers.left_out or []
    options = [
        SelectOption(
            label=truncate_text(f"Leave out: {omission.label}", 100),
            value=key,
            description=truncate_text(omission.reason, 100) or None,
            default=key in omitted_keys,
        )
        for key, omission in sheet_preview.omissions.items()
    ]
    batches = [*batched(options, OMISSIONS_PER_MENU, strict=False)][:_MAX_OMISSION_MENUS]
    return [
        build_row(
            ui.Select[Any](
                custom_id=SetOmissions(sheet_preview.sheet.id, index).encode(),
                placeholder="Leave out a tab, or a column that is no member…",
                options=[*batch],
                min_values=0,
                max_values=len(batch),
            )
        )
        for index, batch in enumerate(batches)
    ]


def _describe_tab(tab: Tab, *, is_only_tab: bool) -> str:
    unused_headings = escape_markdown(", ".join(tab.unused_headings), 70)
    return join_lines(
        join_with_dots(
            None if is_only_tab else f"**{escape_markdown(tab.name, 30)}**",
            f"{format_count(tab.rows, 'film')} in {tab.films_in}",
            "one member's ratings" if tab.is_member_tab else None,
            f"ratings up to {tab.highest:g}" if tab.highest else None,
            f"dates from “{escape_markdown(tab.date_heading, 25)}”"
            if tab.date_heading
            else "no dates",
            f"pickers from “{escape_markdown(tab.picker_heading, 25)}”"
            if tab.picker_heading
            else None,
        ),
        format_subtext(unused_headings and f"Not taken as members' ratings: {unused_headings}"),
    )


def _describe_outcomes(sheet_preview: SheetPreview) -> str:
    outcomes = sheet_preview.outcomes
    new_nights = [night for night in sheet_preview.nights if night.outcome is RowOutcome.NEW]
    dates = [night.starts_at for night in new_nights if night.verdict.is_dated]
    unknown_film_count = sum(1 for night in new_nights if night.film and night.film.id <= 0)
    ambiguous_count = outcomes[RowOutcome.AMBIGUOUS]
    date_range = f", from {format_date(min(dates))} to {format_date(max(dates))}" if dates else ""
    skipped_outcomes = (
        RowOutcome.EXISTING,
        RowOutcome.OMITTED,
        RowOutcome.DUPLICATE,
        RowOutcome.MERGED,
        RowOutcome.OTHER_TAB,
        RowOutcome.UNWATCHED,
    )
    return join_lines(
        f"**{format_count(len(new_nights), 'new night')}**{date_range}",
        None
        if sheet_preview.needs_scale
        else f"**{format_count(sheet_preview.new_rating_count, 'rating')}** for members to accept",
        f"**{format_count(ambiguous_count, 'title')} in doubt**, left out until settled"
        if ambiguous_count
        else None,
        f"{format_count(unknown_film_count, 'film')} that I do not know, added as written"
        if unknown_film_count
        else None,
        *(
            f"{format_count(outcomes[outcome], 'row')}: {outcome}"
            for outcome in skipped_outcomes
            if outcomes[outcome]
        ),
    )


def _describe_name_matches(columns: list[SheetColumn]) -> str:
    matches = [(column.name, column.person_id) for column in columns if column.person_id]
    unmatched_names = [column.name for column in columns if not column.person_id]
    pairs = ", ".join(
        f"{escape_markdown(name, 20)} is {format_mention(person_id)}"
        for name, person_id in matches[:_MAX_NAMES]
    )
    overflow_suffix = f" and {len(matches) - _MAX_NAMES} more" if matches[_MAX_NAMES:] else ""
    return join_lines(
        f"**Matched:** {pairs}{overflow_suffix}" if matches else None,
        f"**Not matched yet:** {escape_markdown(', '.join(unmatched_names), 300)}"
        if unmatched_names
        else None,
    )


def build_sheet_imported_card(sheet_preview: SheetPreview, channel_id: int) -> Card:
    sheet_id, added_count = sheet_preview.sheet.id, sheet_preview.outcomes[RowOutcome.NEW]
    offer_text = (
        f"A card in <#{channel_id}> offers members their "
        f"{format_count(sheet_preview.new_rating_count, 'rating')} for "
        f"{ACCEPT_DAYS} days."
    )
    return Card(
        join_lines(
            f"### {format_count(added_count, 'night')} added",
            "See them in `/night history`.",
            offer_text if sheet_preview.new_rating_count else None,
        ),
        format_subtext(
            f"`/manage import-sheet` without a file can undo this for {UNDO_DAYS} days."
        ),
        build_row(
            build_button("Match names", ShowNames(sheet_id)) if sheet_preview.columns else None,
            build_button("Undo", UndoSheet(sheet_id)),
        ),
    )


def build_undo_confirmation(action: UndoSheet, sheet: Sheet) -> Card:
    return build_confirmation_card(
        action,
        f"Undo the import of {escape_markdown(sheet.file_name)}?",
        "Its nights leave the club's history. The ratings that members accepted from it are taken "
        "back too, except those that they have changed since.",
        "Yes, undo it",
    )


def build_sheet_undone_card(night_count: int) -> Card:
    return Card(f"The import is undone: {format_count(night_count, 'night')} removed.")
