"""Reads a club's ratings from a workbook with several tabs, for `/import` and `predict`."""

from collections import defaultdict
from collections.abc import Iterator

from core.errors import MatineeError
from core.formats.club_sheets.reader import read_club_sheet
from core.formats.club_sheets.records import ClubSheet
from core.formats.tabular.hints import ParseHints
from core.formats.tabular.workbook_reader import is_workbook


def read_multi_tab_sheet(data: bytes, name: str, hints: ParseHints) -> ClubSheet | None:
    """Parse `data`, or return None unless it has several people's ratings on several tabs.

    Also return None if the other tabs repeat most of the first tab's ratings, because they are then
    copies or calculations.
    """
    if not is_workbook(data):
        return None
    try:
        sheet = read_club_sheet(data, name, hints)
    except MatineeError:
        return None
    excluded_indexes = {
        i
        for i, assessment in sheet.assessments.items()
        if not assessment.kind.is_included_by_default
    }
    keys_by_tab = defaultdict[int, set[tuple[str, int]]](set)
    for row in sheet.rows:
        for name_index in row.scores.keys() - excluded_indexes:
            keys_by_tab[row.tab].add((row.film.title, name_index))
    if len(keys_by_tab) < 2:
        return None
    first_keys, *other_key_sets = keys_by_tab.values()
    other_keys = {*keys for keys in other_key_sets}
    is_repeated = len(first_keys & other_keys) > len(first_keys) / 2
    name_count = len({name_index for _, name_index in first_keys | other_keys})
    return sheet if name_count > 1 and not is_repeated else None


def describe_ignored_parts(sheet: ClubSheet) -> Iterator[str]:
    """Yield a sentence for each kind of part that was ignored, with its count and an example."""
    if tabs := sheet.ignored_tabs:
        yield f"Tabs that cannot be read: {len(tabs):,}. {tabs[0].reason}"
    if rows := sheet.ignored_rows:
        location, text, reason = rows[0]
        yield f"Rows that are no film: {len(rows):,}, such as “{text or location}” ({reason})."
    if cells := sheet.ignored_cells:
        yield f"Notes that are ignored: {len(cells):,}, such as “{cells[0].text[:40]}”."
