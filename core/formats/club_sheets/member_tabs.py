"""Recognizes workbooks that have a tab for each member."""

from collections import Counter
from dataclasses import replace

from core.formats.club_sheets.person_names import has_name_shape, is_given_name, strip_shared_affix
from core.formats.club_sheets.records import Assessment, ColumnKind
from core.formats.club_sheets.tab_reader import TabContent
from core.formats.surveys.ratings_table import normalize_label
from core.formats.tabular import headers
from core.titles.parsing import normalize_title

_MIN_SHARED_FILM_SHARE = 0.25
_MIN_CONCLUSIVE_FILM_SHARE = 0.5


def assign_member_tabs(contents: list[TabContent]) -> list[TabContent]:
    """Attribute the rating column of each member's tab to the person whom the tab's title names.

    Tabs for years or rounds can also have a single rating column, but unlike members' tabs they
    have few films in common.
    """
    titles = {
        index: {normalize_title(row.film.title) for row in content.rows}
        for index, content in enumerate(contents)
        if _has_anonymous_rating(content)
        and not (
            headers.is_total(content.tab.name) or headers.is_metadata_heading(content.tab.name)
        )
    }
    tab_counts = Counter(title for tab_titles in titles.values() for title in tab_titles)
    names = strip_shared_affix(
        {i: headers.extract_rater_name(contents[i].tab.name) for i in titles}
    )
    shares = {
        index: sum(tab_counts[title] > 1 for title in tab_titles) / max(len(tab_titles), 1)
        for index, tab_titles in titles.items()
    }
    names = {
        index: name
        for index, name in names.items()
        if has_name_shape(name)
        and (shares[index] > 0 if is_given_name(name) else shares[index] >= _MIN_SHARED_FILM_SHARE)
    }
    if len(names) < 2:
        return contents
    # A tab titled with a given name is a member's too, even if it shares no film with the others.
    names |= {i: contents[i].tab.name for i in titles if is_given_name(contents[i].tab.name)}
    # April and May are also given names, and one rewatch gives those months' tabs a common film.
    is_conclusive = max(shares[index] for index in names) >= _MIN_CONCLUSIVE_FILM_SHARE
    return [
        _assign_tab(content, names[index], is_conclusive=is_conclusive)
        if index in names
        else content
        for index, content in enumerate(contents)
    ]


def _has_anonymous_rating(content: TabContent) -> bool:
    """Return whether the tab has a single rating column that names no other person.

    Its heading may be unknown, such as `Bewertung`, or equal to the tab's title.
    """
    columns = [content.columns[index] for index in _list_possible_people(content)]
    if _has_rating_as_average(content):
        return all(column.kind.is_unclear for column in columns)
    return len(columns) == 1 and (
        columns[0].kind.is_unclear
        or normalize_label(columns[0].name) == normalize_label(content.tab.name)
    )


def _has_rating_as_average(content: TabContent) -> bool:
    """Return whether the tab's average column should be read as one person's rating.

    That applies to a bare `Rating`, and to a person's average of categories such as Plot.
    """
    return content.has_bare_rating or (
        is_given_name(content.tab.name)
        and len(_list_possible_people(content)) > 1
        and any(row.average for row in content.rows)
    )


def _list_possible_people(content: TabContent) -> list[int]:
    return [
        index for index, column in content.columns.items() if column.kind.is_included_by_default
    ]


def _assign_tab(content: TabContent, name: str, *, is_conclusive: bool) -> TabContent:
    column = next(iter(_list_possible_people(content)), 0)
    is_average, rows = _has_rating_as_average(content), []
    for row in content.rows:
        score = row.average if is_average else row.scores.get(column)
        rows.append(row._replace(scores={column: score} if score else {}, average=None))
    kind = ColumnKind.PERSON if is_conclusive and is_given_name(name) else ColumnKind.LIKELY_PERSON
    tab = replace(content.tab, is_member_tab=True)
    return replace(content, tab=tab, rows=rows, columns={column: Assessment(name, kind)})
