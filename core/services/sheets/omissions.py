"""The parts of a club's sheet that a manager can exclude: columns, tabs and zero scores."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from core.formats.club_sheets.records import ClubSheet

ZEROS_KEY = "zeros"
OMISSIONS_PER_MENU = 25


class Omission(NamedTuple):
    label: str
    is_default: bool
    reason: str = ""


def make_tab_key(tab_index: int) -> str:
    return f"tab {tab_index}"


def make_name_key(name_index: int) -> str:
    return f"name {name_index}"


def list_omissions(sheet: ClubSheet, matched_indexes: Collection[int]) -> dict[str, Omission]:
    """Return the possible omissions by key, with the ambiguous columns first.

    `matched_indexes` are the columns that are assigned to members. An ambiguous column among them
    counts as a person.
    """
    omissions = {}
    for index, (_, kind, reason, _) in sheet.assessments.items():
        is_included = kind.is_included_by_default or (kind.is_unclear and index in matched_indexes)
        label = f"the column {sheet.names[index]}"
        omissions[make_name_key(index)] = Omission(label, not is_included, reason)
    excluded_indexes = {i for i in sheet.assessments if omissions[make_name_key(i)].is_default}
    scores = [
        (row.tab, index, score)
        for row in sheet.rows
        for index, score in row.scores.items()
        if index not in excluded_indexes
    ]
    if any(score.value == 0 for row in sheet.rows for score in row.scores.values()):
        omissions[ZEROS_KEY] = Omission("each 0, as it means no rating", is_default=True)
    night_tabs = _find_night_tabs(sheet, {tab_index for tab_index, _, _ in scores})
    repeating_tabs = _find_repeating_tabs(sheet)
    for index, tab in enumerate(sheet.tabs if len(sheet.tabs) > 1 else []):
        is_unrated = bool(night_tabs) and index not in night_tabs
        is_repeat = index in repeating_tabs
        reason = "the same films and people as another tab" if is_repeat else ""
        label = f"the tab {tab.name}"
        omissions[make_tab_key(index)] = Omission(label, is_unrated or is_repeat, reason)
    for index in sorted({index for _, index, _ in scores} - sheet.assessments.keys()):
        omissions[make_name_key(index)] = Omission(f"the column {sheet.names[index]}", False)
    return omissions


def _find_repeating_tabs(sheet: ClubSheet) -> set[int]:
    """Return the undated tabs in which most scores repeat a film and person of another tab.

    Each is compared with the dated tabs and the earlier tabs. A tab of votes is a typical case.
    """
    keys_by_tab = defaultdict[int, set[tuple[str, int]]](set)
    for row in sheet.rows:
        keys_by_tab[row.tab].update((row.film.title.casefold(), index) for index in row.scores)
    seen_keys, repeating_tabs = set[tuple[str, int]](), set()
    for index in sorted(keys_by_tab, key=lambda index: not sheet.tabs[index].date_heading):
        keys = keys_by_tab[index]
        if not sheet.tabs[index].date_heading and len(keys & seen_keys) > len(keys) / 2:
            repeating_tabs.add(index)
        seen_keys |= keys
    return repeating_tabs


def _find_night_tabs(sheet: ClubSheet, scored_tabs: set[int]) -> set[int]:
    """Return the indexes of the tabs that record nights.

    A tab with only words such as `yes` counts only if no tab has numeric scores.
    """
    tabs = scored_tabs | {row.tab for row in sheet.rows if row.average and row.average.value}
    if any(tab.is_member_tab for tab in sheet.tabs):  # Another tab may hold the nights' dates.
        tabs |= {index for index, tab in enumerate(sheet.tabs) if tab.date_heading}
    return tabs or {row.tab for row in sheet.rows if row.has_opinions}
