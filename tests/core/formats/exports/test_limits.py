import tracemalloc
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import ErrorCode, MatineeError
from core.formats.export_reader import read_export
from core.formats.exports.limits import MAX_FILE_BYTES, MAX_ROWS, MAX_UNPACKED_BYTES
from tests.support.export_files import (
    build_criticker_ratings,
    build_imdb_ratings,
    build_letterboxd_diary,
    build_letterboxd_ratings,
    build_trakt_export,
    build_zip,
)

VALID_EXPORT = build_letterboxd_ratings(("Alien", 1979, 4), ("Heat", 1995, 3))
SAMPLES = [
    VALID_EXPORT,
    build_imdb_ratings(("tt0078748", "Alien", 1979, 8)),
    build_criticker_ratings(("Alien", 1979, 80)),
    build_trakt_export(
        {"rated_at": "2020-02-21", "rating": 8, "movie": {"title": "A", "ids": {"tmdb": 1}}}
    ),
    build_zip(
        {
            "ratings.csv": VALID_EXPORT,
            "diary.csv": build_letterboxd_diary(("Jaws", 1975, 5, "2018-01-01")),
        }
    ),
    b"Title,Stars,Date\nAlien (1979),4,1/2/20\n",
]


def build_zip_bomb():
    return build_zip({"ratings.csv": bytes(MAX_UNPACKED_BYTES + 1)})


def build_zip_bomb_with_false_size():
    return build_zip_bomb().replace((MAX_UNPACKED_BYTES + 1).to_bytes(4, "little"), b"\x10\0\0\0")


@pytest.mark.parametrize(
    ("make", "code", "named_value"),
    [
        (lambda: bytes(MAX_FILE_BYTES + 1), ErrorCode.FILE_TOO_LARGE, "more than 10 MB"),
        (build_zip_bomb, ErrorCode.FILE_TOO_LARGE, "unpacks to more than 20 MB"),
        (build_zip_bomb_with_false_size, ErrorCode.FILE_UNREADABLE, None),
        (
            lambda: build_zip({"ratings.csv": VALID_EXPORT}, zipfile.ZIP_BZIP2),
            ErrorCode.FILE_UNREADABLE,
            None,
        ),
        (
            lambda: build_zip({f"{n}.csv": b"" for n in range(5_001)}),
            ErrorCode.FILE_TOO_LARGE,
            "more than 5,000 files",
        ),
        (
            lambda: b"Title,Rating\n" + b"a,1\n" * 2_000_000,
            ErrorCode.FILE_TOO_LARGE,
            "more than 50,000 rows",
        ),
        (
            lambda: b"Title,Rating\n" + b"a,1\n" * (MAX_ROWS + 100),
            ErrorCode.FILE_TOO_LARGE,
            "more than 50,000 rows",
        ),
        (lambda: b"ab," * 3_000_000, ErrorCode.FILE_TOO_LARGE, "more than 1,200,000 cells"),
        (
            lambda: b"[" + b"{}," * 3_000_000 + b"{}]",
            ErrorCode.FILE_TOO_LARGE,
            "more than 50,000 rows",
        ),
    ],
)
def test_what_is_past_a_limit_is_refused_in_little_memory(make, code, named_value):
    data = make()
    tracemalloc.start()
    try:
        with pytest.raises(MatineeError, match=named_value) as raised:
            read_export(data, "upload")
        assert raised.value.code is code
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


def test_a_file_full_of_unclosed_quotes_is_given_up_on():
    with pytest.raises(MatineeError) as raised:
        read_export(b"Title,Rating\n" + b"a,1\n" * 50 + b'c",d,"e\n' * 40_000, "upload")
    assert raised.value.code is ErrorCode.FILE_UNREADABLE


@settings(max_examples=300)
@given(st.sampled_from(SAMPLES), st.integers(0, 500), st.integers(0, 8), st.binary(max_size=8))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(
    sample, offset, deleted_byte_count, noise
):
    offset %= len(sample)
    with suppress(MatineeError):
        assert read_export(
            sample[:offset] + noise + sample[offset + deleted_byte_count :], "upload"
        ).entries


def test_a_workbook_whose_parts_lie_before_its_start_is_refused():
    data = bytearray(build_zip({"xl/workbook.xml": b"<workbook/>"}))
    data[-4] = 0x7F  # Corrupt the offset of the zip's central directory.
    with pytest.raises(MatineeError) as raised:
        read_export(bytes(data), "ratings.xlsx")
    assert raised.value.code is ErrorCode.FILE_UNREADABLE
