"""Decodes CSV text, detects its separator and parses it into rows."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from bs4.dammit import UnicodeDammit

from core.errors import ErrorCode, MatineeError
from core.formats.tabular.rows import HEADER_SEARCH_ROWS, MAX_BYTES, Row, build_rows

CODE_FENCE = "```"
"""The Markdown delimiter above and below a table that was copied from a chat."""
# In order of preference: if another separator also fits, commas are probably decimal commas.
SEPARATORS = "\t;|,"
# Tried in order, after any byte order mark. Detection picks wrong code pages for unusual titles.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
# Each unclosed quote can cause a scan to the end of the text, so rescanning is limited.
_MAX_REREAD_CHARACTERS = 20_000_000
# `sep=` is the line with which Excel declares the separator.
_IGNORED_LINE = re.compile(rf"sep=.?|{CODE_FENCE}\w*", re.IGNORECASE)
_QUOTED_CELL = re.compile(rf'(?<![^{SEPARATORS}\r\n]) *+"(?:[^"]|"")++"(?![^{SEPARATORS}\r\n])')
_SAMPLE_CHARACTERS = 1_000_000

# The default of 128 kB is less than a long review, or a wide row split at the wrong separator.
csv.field_size_limit(MAX_BYTES)
# UnicodeDammit warns of replaced characters when a file is merely empty.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def decode_text(data: bytes, name: str) -> str:
    """Decode `data`. Raise `MatineeError` if it is binary, which a NUL character indicates."""
    text = UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""
    if "\0" in text:
        raise MatineeError(
            f"{name} is not readable text. Save it as CSV UTF-8 or as .xlsx.",
            ErrorCode.FILE_UNREADABLE,
        )
    return text


def find_separator(text: str, name: str) -> str:
    """Return the separator that splits the most leading rows into the same number of cells."""
    # A wrong separator ignores the quotes, and would count a cell's line breaks as more rows.
    sample = _QUOTED_CELL.sub("text", text[:_SAMPLE_CHARACTERS])

    def count_consistent_rows(separator: str) -> int:
        rows = iter_leading_rows(sample, separator, name)
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        return max(widths.values(), default=0)

    return max(SEPARATORS, key=count_consistent_rows)


def iter_leading_rows(text: str, separator: str, name: str) -> Iterator[Row]:
    """Iterate over the first `HEADER_SEARCH_ROWS` non-empty rows, which may contain a header."""
    return islice(parse_rows(text[:_SAMPLE_CHARACTERS], separator, name), HEADER_SEARCH_ROWS)


def parse_rows(text: str, separator: str, name: str) -> Iterator[Row]:
    """Yield the non-empty rows lazily. Raise `MatineeError` if `text` is not valid CSV."""
    try:
        for row in build_rows(_iter_csv_records(text, separator)):
            if any(row.cells[1:]) or not _IGNORED_LINE.fullmatch(row.cells[0]):
                yield row
    except csv.Error as error:
        raise MatineeError(
            f"{name} is not a CSV file: {error}.", ErrorCode.FILE_UNREADABLE
        ) from None


def _iter_csv_records(text: str, separator: str) -> Iterator[list[str]]:
    """Yield CSV records. A line with an unclosed quote is parsed alone, to keep later lines."""
    stream = io.StringIO(text, newline="")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
    reread_count = 0
    while (start := stream.tell()) < len(text):
        try:
            yield next(reader)
        except csv.Error:
            reread_count += stream.tell() - start
            if reread_count > len(text) + _MAX_REREAD_CHARACTERS:
                raise csv.Error("it has too many unclosed quotes") from None
            stream.seek(start)
            yield next(csv.reader([stream.readline()], delimiter=separator, skipinitialspace=True))
