"""Cards for matching a sheet's column names to members and its ambiguous titles to films."""

from typing import Any

import discord
from discord import ButtonStyle, ui

from bot.actions.sheets import (
    MatchName,
    ResolveAllTitles,
    ResolveTitle,
    ShowNames,
    ShowSheet,
    ShowTitles,
)
from bot.views.card import (
    Card,
    Part,
    build_button,
    build_menu,
    build_page_buttons,
    build_row,
    format_page_position,
)
from bot.views.formatters import format_date, format_mention
from bot.views.text import (
    escape_markdown,
    format_count,
    format_film_label,
    format_subtext,
    join_lines,
    join_with_dots,
)
from core.models.paging import locate_page
from core.models.sheets import Sheet, SheetColumn
from core.services.imports.matching import UNSTORED_FILM_ID
from core.services.sheets.jobs import SheetPreview
from core.services.sheets.plan import PlannedNight, RowOutcome

PAGE_SIZE = 8
OMIT_OPTION_VALUE = "out"


def build_name_matching_card(sheet: Sheet, columns: list[SheetColumn], page: int) -> Card:
    page_position = locate_page(page, len(columns), PAGE_SIZE)
    page_columns = columns[page_position.offset :][:PAGE_SIZE]
    back_button = build_button("Back to the preview", ShowSheet(sheet.id), ButtonStyle.primary)
    return Card(
        join_lines(
            "### Who is who?",
            "Only the person whom you choose can see that column and accept it.",
            format_subtext(format_page_position(page_position)),
        ),
        *(
            part
            for column in page_columns
            for part in _build_column_parts(sheet, column, page_position.index)
        ),
        build_row(
            *build_page_buttons(ShowNames(sheet.id), page_position),
            None if sheet.imported_at else back_button,
        ),
    )


def _build_column_parts(sheet: Sheet, column: SheetColumn, page: int) -> list[Part]:
    heading = f"**{escape_markdown(column.name, 60)}**"
    if column.reply and column.person_id:
        return [f"{heading}: {column.reply} by {format_mention(column.person_id)}"]
    user_select = ui.UserSelect[Any](
        custom_id=MatchName(sheet.id, column.position, page).encode(),
        placeholder="Choose a member…",
        min_values=0,
        default_values=[discord.Object(column.person_id)] if column.person_id else [],
    )
    return [heading, build_row(user_select)]


def build_title_matching_card(sheet_preview: SheetPreview, page: int) -> Card:
    sheet_id, questions = sheet_preview.sheet.id, sheet_preview.ambiguous_nights
    page_position = locate_page(page, len(questions), PAGE_SIZE)
    page_questions = questions[page_position.offset :][:PAGE_SIZE]
    ambiguous_count = sheet_preview.outcomes[RowOutcome.AMBIGUOUS]
    return Card(
        join_lines(
            "### Which films are these?",
            format_subtext(
                join_with_dots(
                    f"{format_count(ambiguous_count, 'title')} to settle",
                    format_page_position(page_position),
                )
            ),
        ),
        *(
            part
            for night in page_questions
            for part in _build_title_parts(sheet_preview, night, page_position.index)
        ),
        build_row(
            build_button(
                "Take the likeliest for the rest", ResolveAllTitles(sheet_id, as_written=False)
            ),
            build_button("Keep the rest as written", ResolveAllTitles(sheet_id, as_written=True)),
        )
        if ambiguous_count
        else None,
        build_row(
            *build_page_buttons(ShowTitles(sheet_id), page_position),
            build_button("Back to the preview", ShowSheet(sheet_id), ButtonStyle.primary),
        ),
    )


def _build_title_parts(sheet_preview: SheetPreview, night: PlannedNight, page: int) -> list[Part]:
    candidates = night.title.candidates
    options = {str(film.id): format_film_label(film) for film in candidates}
    options |= {
        str(UNSTORED_FILM_ID): "None of these: add it as written"
        if candidates
        else "Add it as written",
        OMIT_OPTION_VALUE: "Leave it out",
    }
    selected_value = (
        OMIT_OPTION_VALUE
        if night.outcome is RowOutcome.OMITTED
        else night.film and str(night.film.id)
    )
    action = ResolveTitle(sheet_preview.sheet.id, night.position, page)
    placeholder = (
        f"Likeliest: {format_film_label(candidates[0], 80)}"
        if candidates
        else "I know no such film"
    )
    watch_date_text = f"watched {format_date(night.starts_at)}" if night.verdict.is_dated else None
    return [
        join_with_dots(f"**{escape_markdown(night.row.film.title, 80)}**", watch_date_text),
        build_menu(placeholder, action, options, selected_value or None),
    ]
