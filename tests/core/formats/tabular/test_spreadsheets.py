import csv
import io
import sys
import zipfile
from datetime import date

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import ErrorCode, MatineeError
from core.formats.tabular.rows import format_cell_reference
from core.formats.tabular.spreadsheets import read_rows

TABLE = [["Name", "Léon", "I, Robot"], ["Zoë", "4,5", "3"], ["José", "2", "1,5"]]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def serialize_workbook(workbook):
    data = io.BytesIO()
    workbook.save(data)
    return data.getvalue()


def read_cells(data):
    return [row.cells for row in read_rows(data, "file")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_reads_a_csv_file_however_it_was_saved(encoding, separator, line_end):
    text = as_csv(TABLE, delimiter=separator, lineterminator=line_end)
    assert read_cells(text.encode(encoding)) == TABLE


def test_rows_keep_their_numbers_past_hints_blanks_and_line_breaks():
    rows = read_rows(b'sep=;\na;b\n\n ; \n"two\nlines";1\nc;2\n', "file")
    assert rows == [(2, ["a", "b"]), (5, ["two\nlines", "1"]), (6, ["c", "2"])]


def test_a_stray_quote_spoils_only_its_own_line():
    assert read_cells(b'a,b\n"x,1\ny,2\n"z",3\n') == [["a", "b"], ["x,1"], ["y", "2"], ["z", "3"]]


def test_a_workbook_gives_its_first_visible_table():
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "Our film club"
    hidden, table = workbook.create_sheet(), workbook.create_sheet()
    hidden.sheet_state = "hidden"
    for row in TABLE:
        hidden.append(row)
    table["B3"], table["C3"], table["B4"], table["C4"] = 4.0, 3.5, date(2024, 5, 4), "#DIV/0!"
    rows = read_rows(serialize_workbook(workbook), "file")
    assert rows == [(3, ["", "4", "3.5"]), (4, ["", "2024-05-04", "#DIV/0!"])]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps memory")
def test_one_far_off_cell_is_refused_and_nothing_else_is_printed(capfd):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["CA1000000"] = 1
    with pytest.raises(MatineeError) as raised:
        read_cells(serialize_workbook(workbook))
    assert raised.value.code is ErrorCode.RESOURCE_EXHAUSTED
    assert capfd.readouterr().err == ""


def test_the_sheets_of_a_workbook_share_the_limit_on_cells():
    workbook = openpyxl.Workbook()
    for _ in range(3):
        workbook.create_sheet()["J40"] = 1
    with pytest.raises(MatineeError, match="1,000 cells") as raised:
        read_rows(serialize_workbook(workbook), "file", max_cells=1_000)
    assert raised.value.code is ErrorCode.FILE_TOO_LARGE


def test_a_long_text_in_a_workbook_is_cut_as_it_is_read():
    workbook = openpyxl.Workbook()
    workbook.active.append(["Heat", "so good " * 4_000])
    assert read_cells(serialize_workbook(workbook)) == [["Heat", ("so good " * 500).strip()]]


def test_very_wide_rows_and_very_long_cells_are_read():
    wide = [[f"A film with a long title {n}" for n in range(6_000)], ["4"] * 6_000]
    long = [["Title", "Note"], ["Heat", "good,\n" * 25_000 + "end"]]
    assert [read_cells(as_csv(rows).encode()) for rows in (wide, long)] == [wide, long]


def test_the_size_limit_holds_for_what_a_workbook_unpacks_to():
    data = io.BytesIO(serialize_workbook(openpyxl.Workbook()))
    with zipfile.ZipFile(data, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 2_000_000)
    with pytest.raises(MatineeError, match="1 MB") as raised:
        read_rows(data.getvalue(), "file", max_bytes=1_000_000)
    assert raised.value.code is ErrorCode.FILE_TOO_LARGE


@pytest.mark.parametrize(
    ("data", "file_format"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "CSV UTF-8"),
        (b"PK\x03\x04 cut short", "workbook"),
        (b"\xd0\xcf\x11\xe0 an old .xls", "xlsx"),
    ],
)
def test_other_files_are_refused(data, file_format):
    with pytest.raises(MatineeError, match=file_format) as raised:
        read_cells(data)
    assert raised.value.code is ErrorCode.FILE_UNREADABLE


@given(st.binary(max_size=200) | st.text(',;"\r\n\t a1').map(str.encode))
def test_any_bytes_give_numbered_rows_or_a_message(data):
    try:
        numbers = [row.number for row in read_rows(data, "file")]
    except MatineeError:
        return
    assert numbers == sorted(set(numbers))


def test_cells_are_named_as_in_a_spreadsheet():
    names = [format_cell_reference(7, column) for column in (0, 25, 26, 701, 702)]
    assert names == ["A7", "Z7", "AA7", "ZZ7", "AAA7"]


@pytest.mark.parametrize("title", ["Òlòtūré", "High☆Speed!", "†††", "Æon Flux"])
def test_utf8_is_never_taken_for_another_encoding(title):
    assert read_rows(f"Title,Rating\n{title},4\n".encode(), "f")[1].cells == [title, "4"]


def test_a_file_in_two_encodings_keeps_all_its_rows():
    data = "Álex,1\n".encode() + "Double zéro,2\n".encode("cp1252")
    assert [row[1] for row in read_cells(data)] == ["1", "2"]
