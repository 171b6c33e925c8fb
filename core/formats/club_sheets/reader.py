"""Reads all tabs of a club's spreadsheet into one `ClubSheet`."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import cache

from core.errors import ErrorCode, MatineeError
from core.formats.club_sheets.member_tabs import assign_member_tabs
from core.formats.club_sheets.records import (
    Assessment,
    ClubSheet,
    ColumnKind,
    IgnoredPart,
    SheetRow,
)
from core.formats.club_sheets.sections import split_sections
from core.formats.club_sheets.tab_reader import TabContent, read_tab
from core.formats.exports import fields, limits
from core.formats.surveys.ratings_table import LabelIndex
from core.formats.tabular.cells import unescape_formula
from core.formats.tabular.hints import ParseHints
from core.formats.tabular.rows import Row, build_count_limit_error, contains_table
from core.formats.tabular.spreadsheets import read_tabs

MAX_NIGHTS = 2_000
MAX_NAMES = 100

_MAX_ROWS = 10_000
"""The limit for all tabs together. It exceeds `MAX_NIGHTS`, as members' tabs repeat films."""


def read_club_sheet(data: bytes, name: str, hints: ParseHints) -> ClubSheet:
    """Parse a CSV file or workbook, and list its unreadable tabs in `ignored_tabs`.

    Raise `MatineeError` if the file exceeds a limit, is empty, or its only table is unreadable.
    """
    name = fields.normalize_line(name)
    limits.check_file_size(len(data), name)
    tabs = read_tabs(data, name, max_bytes=limits.MAX_UNPACKED_BYTES, max_cells=limits.MAX_CELLS)
    if sum(len(rows or []) for rows in tabs.values()) > _MAX_ROWS:
        raise build_count_limit_error(name, _MAX_ROWS, "rows")
    contents, ignored_tabs = _read_tabs(tabs, name, replace(hints, is_title=cache(hints.is_title)))
    sheet = replace(_combine_tabs(assign_member_tabs(contents)), ignored_tabs=ignored_tabs)
    if not (sheet.rows or sheet.ignored_rows or ignored_tabs):
        raise MatineeError(f"{name} lists no films.", ErrorCode.FILE_EMPTY)
    member_tab_sizes = [tab.rows for tab in sheet.tabs if tab.is_member_tab]
    if len(sheet.rows) - sum(member_tab_sizes) + max(member_tab_sizes, default=0) > MAX_NIGHTS:
        raise build_count_limit_error(name, MAX_NIGHTS, "films")
    if len(sheet.names) > MAX_NAMES:
        raise build_count_limit_error(name, MAX_NAMES, "names")
    return sheet


def exclude_names(sheet: ClubSheet, name_indexes: Collection[int]) -> ClubSheet:
    """Drop the scores of `name_indexes`, and recompute `has_opinions` and `Tab.highest`."""
    rows, values = [], defaultdict[int, list[float]](list)
    for row in sheet.rows:
        scores = {index: score for index, score in row.scores.items() if index not in name_indexes}
        rows.append(replace(row, scores=scores, has_opinions=row.has_opinions or bool(scores)))
        used_scores = scores.values() or filter(None, [row.average])
        values[row.tab] += (score.value for score in used_scores if not score.out_of)
    # Without any opinions or dates, planned films cannot be distinguished from watched ones.
    if not any(row.has_opinions or row.date for row in rows):
        rows = [replace(row, has_opinions=True) for row in rows]
    tabs = [
        replace(tab, highest=max(values[index], default=None))
        for index, tab in enumerate(sheet.tabs)
    ]
    return replace(sheet, rows=rows, tabs=tabs)


def _read_tabs(
    tabs: dict[str, list[Row] | None], file_name: str, hints: ParseHints
) -> tuple[list[TabContent], list[IgnoredPart]]:
    tables = {title for title, rows in tabs.items() if rows and (not title or contains_table(rows))}
    contents, ignored_tabs = [], []
    for raw_title, rows in tabs.items():
        title = fields.normalize_line(raw_title)
        if rows is None or raw_title not in tables:
            reason = "is hidden" if rows is None else "holds no table"
            ignored_tabs.append(IgnoredPart(title, "", f"{title} {reason}."))
            continue
        sections = split_sections(rows, title or file_name, hints)
        is_only_table = len(tables) == len(sections) == 1
        for section in sections:
            name = title or file_name
            if len(sections) > 1:
                name = f"{name} (from row {section[0].number})"
            try:
                content = read_tab(title, name, section, hints)
                if not (
                    is_only_table or any(hints.is_title(row.film.title) for row in content.rows)
                ):
                    raise MatineeError(
                        f"{name} names no film that I know.", ErrorCode.FILM_NOT_FOUND
                    )
                contents.append(content)
            except MatineeError as error:
                if is_only_table:
                    raise
                ignored_tabs.append(IgnoredPart(name, "", str(error)))
    return contents, ignored_tabs


def _combine_tabs(contents: list[TabContent]) -> ClubSheet:
    names, rows = LabelIndex(), []
    assessments = defaultdict[int, list[Assessment]](list)

    def add_name(name: str) -> int:
        return names.add(fields.normalize_line(unescape_formula(name)))

    for tab_index, content in enumerate(contents):
        name_indexes = {index: add_name(column.name) for index, column in content.columns.items()}
        for index, column in content.columns.items():
            assessments[name_indexes[index]].append(column)
        for film, date, year, picker, scores, average, unparsed_cells in content.rows:
            rows.append(
                SheetRow(
                    film,
                    tab_index,
                    date,
                    year,
                    add_name(picker) if picker else None,
                    {name_indexes[index]: score for index, score in scores.items()},
                    average,
                    has_opinions=bool(unparsed_cells or (average and average.value)),
                )
            )
    remarks = []
    if tab_names := [content.tab.name for content in contents if content.has_viewing_years]:
        remarks.append(f"The years are read as those of watching in {', '.join(tab_names)}.")
    if unparsed_cells := [*row.unparsed_cells for content in contents for row in content.rows]:
        remarks.append(
            f"Cells such as “{unparsed_cells[0]}” are not ratings, and were not read "
            f"({len(unparsed_cells):,} in all)."
        )
    combined_assessments = {
        index: _combine_assessments(assessment) for index, assessment in assessments.items()
    }
    return ClubSheet(
        names.spellings,
        rows,
        [content.tab for content in contents],
        remarks,
        {
            index: assessment
            for index, assessment in combined_assessments.items()
            if assessment.kind is not ColumnKind.PERSON
        },
        ignored_rows=[*content.ignored_rows for content in contents],
        ignored_cells=[*content.ignored_cells for content in contents],
    )


def _combine_assessments(assessments: list[Assessment]) -> Assessment:
    """Return the most favourable assessment of one name's columns in several tabs.

    `PERSON` is downgraded to `LIKELY_PERSON` if another tab's column is excluded by default.
    """
    best, *_, worst = sorted(
        assessments * 2, key=lambda assessment: [*ColumnKind].index(assessment.kind)
    )
    if best.kind is ColumnKind.PERSON and not worst.kind.is_included_by_default:
        return worst._replace(kind=ColumnKind.LIKELY_PERSON)
    return best
