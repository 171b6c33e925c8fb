"""The shared parser of tabular exports, which converts each row under a header to an `Entry`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import ftfy
from ftfy.badness import is_bad

from core.formats.exports import fields
from core.formats.exports.dates import parse_dates
from core.formats.exports.entries import Entry, EntryKind
from core.formats.tabular.cells import is_unrated, parse_score, unescape_formula
from core.formats.tabular.headers import ColumnRole, normalize_heading
from core.formats.tabular.rows import HEADER_SEARCH_ROWS, MAX_CELL_LENGTH, Row

# `Name` is excluded, because it is the title column in several exports.
_PERSON_HEADINGS = "|".join(heading for heading in ColumnRole.MEMBER.value if heading != "name")
MAX_COLUMNS = 200
_MAX_URL_LENGTH = 300


@dataclass(frozen=True, slots=True)
class ColumnNames:
    """A format's column headings, as `normalize_heading` returns them.

    `a|b` means column `a`, with `b` as the fallback. An empty string means no such column.
    """

    title: str = "title"
    rating: str = "rating"
    year: str = "year"
    date: str = ""
    other_title: str = ""
    title_type: str = ""
    genres: str = ""
    note: str = ""
    movielens_id: str = ""
    imdb_id: str = ""
    tmdb_id: str = ""
    page: str = ""
    person: str = _PERSON_HEADINGS
    max_note_length: int = 500
    requires_complete_rows: bool = True
    """Whether a short row is malformed. Sites write every cell, but people omit empty ones."""


class Table:
    """Rows under a header. Columns are found by name, so their order does not matter."""

    def __init__(
        self, name: str, header: Sequence[str], rows: Sequence[Row], axis_name: str = "row"
    ) -> None:
        self.name = name
        self.header = header
        self._axis_name = axis_name
        self.rows = rows
        self.remarks: list[str] = []
        self.columns: dict[str, int] = {}
        for column, text in enumerate(header[:MAX_COLUMNS]):
            if text:
                self.columns.setdefault(normalize_heading(text) or text, column)
        self._width = max((column for column, text in enumerate(header) if text), default=0) + 1
        self._find_columns_cached = cache(self._find_columns)
        self._repair_cell_cached, self._repair_word = (
            cache(self._repair_encoding),
            cache(ftfy.fix_encoding),
        )

    def has_columns(self, *columns: str) -> bool:
        return all(map(self._find_columns_cached, columns))

    def get_text(self, row: Row, names: str) -> str:
        """Return the first non-empty cell in the `|`-separated columns `names`, or else ""."""
        for column in self._find_columns_cached(names):
            if cell := row.get_cell(column)[:MAX_CELL_LENGTH]:
                return unescape_formula(cell if cell.isascii() else self._repair_cell_cached(cell))
        return ""

    def parse_entries(
        self,
        columns: ColumnNames,
        *,
        out_of: int | None,
        unrated_kind: EntryKind = EntryKind.RATING,
    ) -> list[Entry]:
        """Return an entry for each row, and add notices about the file to `remarks`.

        `out_of` is the default maximum of the scale, and `unrated_kind` is the kind of a row
        without a rating.
        """
        date_texts = [self.get_text(row, columns.date) for row in self.rows]
        dates = parse_dates(date_texts)
        self._report_unparsed_dates(
            [
                date_text
                for date_text in date_texts
                if date_text not in dates and not is_unrated(date_text)
            ]
        )
        min_cell_count = self._count_required_cells(columns, unrated_kind)
        # These cell values repeat across rows, so their parsers are cached.
        parse_score_cached, parse_year_cached = cache(parse_score), cache(fields.parse_year)
        parse_genres_cached, describe_non_film_cached = (
            cache(fields.parse_genres),
            cache(fields.describe_non_film_type),
        )
        entries, truncated_note_count = [], 0
        for row, date_text in zip(self.rows, date_texts, strict=True):
            rating = self.get_text(row, columns.rating)
            kind = unrated_kind if is_unrated(rating) else EntryKind.RATING
            score = parse_score_cached(rating)
            other_title = fields.normalize_line(self.get_text(row, columns.other_title))
            problem = self._describe_malformed_row(row, min_cell_count) or describe_non_film_cached(
                self.get_text(row, columns.title_type)
            )
            if len(note := self.get_text(row, columns.note)) > columns.max_note_length:
                note = f"{note[: columns.max_note_length - 1]}…"
                truncated_note_count += 1
            entries.append(
                Entry(
                    place=f"{self.name} {self._axis_name} {row.number}",
                    kind=kind,
                    title=fields.normalize_line(self.get_text(row, columns.title)) or other_title,
                    year=parse_year_cached(self.get_text(row, columns.year)),
                    other_titles=(other_title,) if other_title else (),
                    genres=parse_genres_cached(self.get_text(row, columns.genres)),
                    movielens_id=fields.parse_id(self.get_text(row, columns.movielens_id)),
                    imdb_id=fields.parse_imdb_id(self.get_text(row, columns.imdb_id)),
                    tmdb_id=fields.parse_id(self.get_text(row, columns.tmdb_id)),
                    page=self.get_text(row, columns.page)[:_MAX_URL_LENGTH],
                    score=score.value if score else None,
                    out_of=(score and score.out_of) or out_of,
                    when=dates.get(date_text),
                    note=note,
                    person=fields.normalize_line(self.get_text(row, columns.person)),
                    problem=problem or ("" if score else fields.describe_invalid_rating(rating)),
                )
            )
        if truncated_note_count:
            self.remarks.append(
                f"Reviews that are cut to the {columns.max_note_length:,} characters of a note: "
                f"{truncated_note_count:,}."
            )
        return entries

    def _repair_encoding(self, cell: str) -> str:
        """Repair mojibake (UTF-8 decoded as Latin-1), found in concatenated or resaved files."""
        if not is_bad(cell):
            return cell
        # ftfy is slow on partly garbled text, so such text is repaired word by word, with a cache.
        words = ftfy.fix_encoding(cell, decode_inconsistent_utf8=False).split(" ")
        return " ".join(map(self._repair_word, words))

    def _find_columns(self, names: str) -> list[int]:
        return [self.columns[name] for name in names.split("|") if name in self.columns]

    def _count_required_cells(self, columns: ColumnNames, unrated_kind: EntryKind) -> int:
        """Return the minimum row length that includes the film's and the rating's columns."""
        if not columns.requires_complete_rows:
            return 0
        required_columns = [columns.title, columns.year, columns.title_type]
        if unrated_kind is EntryKind.RATING:
            required_columns.append(columns.rating)
        return (
            max(column for names in required_columns for column in self._find_columns_cached(names))
            + 1
        )

    def _describe_malformed_row(self, row: Row, min_cell_count: int) -> str:
        if len(row.cells) < min_cell_count:
            return f"the row is short: {len(row.cells)} of {self._width} cells"
        if any(row.cells[self._width :]):
            return "the row has more cells than the header: put quotes around a cell with a comma"
        return ""

    def _report_unparsed_dates(self, unparsed_dates: list[str]) -> None:
        if unparsed_dates:
            example = fields.truncate_cell(unparsed_dates[0])
            self.remarks.append(
                f"In {self.name}, dates such as “{example}” are unclear "
                f"and left out ({len(unparsed_dates):,} in all). Write them as 2024-12-31."
            )


def iter_candidate_tables(name: str, rows: Sequence[Row]) -> Iterator[Table]:
    """Yield a `Table` with each leading row as its header, as notes may precede the real one."""
    for position, header in enumerate(rows[:HEADER_SEARCH_ROWS]):
        yield Table(name, header.cells, rows[position + 1 :])
