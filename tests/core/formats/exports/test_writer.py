import io
import tracemalloc
import zipfile

from hypothesis import example, given
from hypothesis import strategies as st

from core.catalogue.film import Film
from core.formats.export_reader import read_export
from core.formats.exports import writer
from core.formats.exports.entries import EntryKind
from core.formats.exports.fields import normalize_line
from core.formats.exports.writer import HistoryRecord, write_history, write_letterboxd_csv
from tests.support.export_files import parse_csv_rows

SPECIAL_CHARACTER_TEXT = st.text("=+-@'\",;|\t\n aé1绊", min_size=1, max_size=12)
ALIEN = Film(1214, "Alien", 1979, imdb_id="tt0078748", tmdb_id=348)


@given(
    SPECIAL_CHARACTER_TEXT.map(normalize_line).filter(bool), SPECIAL_CHARACTER_TEXT.map(str.strip)
)
@example("a", ";\n;")
@example("a;b", 'a|\n|\n"|\n|b')
def test_titles_and_notes_stay_text_and_come_back_unchanged(title, note):
    file = write_history(
        [HistoryRecord(EntryKind.RATING, Film(-1, title, 2020), 1_600_000_000, 3.5, note)]
    )
    [row] = parse_csv_rows(file.data)
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in row.values())
    [entry] = read_export(file.data, file.name).entries
    assert (entry.title, entry.note, entry.score) == (title, note, 3.5)
    assert entry.when.timestamp() == 1_600_000_000


def test_the_file_for_letterboxd_has_its_columns_and_no_notes():
    file = write_letterboxd_csv(
        [
            HistoryRecord(EntryKind.RATING, ALIEN, 1_582_286_400, 4.5, "private"),
            HistoryRecord(EntryKind.WATCHED, Film(-1, "Home Video", None), None),
            HistoryRecord(EntryKind.WATCHLIST, Film(6, "Heat", 1995), None),
        ]
    )
    assert file.data.decode().splitlines() == [
        "imdbID,tmdbID,Title,Year,Rating,WatchedDate",
        "tt0078748,348,Alien,1979,4.5,2020-02-21",
        ",,Home Video,,,",
    ]


def test_a_file_too_large_for_discord_is_zipped_and_still_read(monkeypatch):
    monkeypatch.setattr(writer, "MAX_UNZIPPED_BYTES", 10)
    file = write_history([HistoryRecord(EntryKind.RATING, ALIEN, None, 4.5)])
    assert file.name == "matinee.zip"
    assert read_export(file.data, file.name).entries[0].movielens_id == 1214


def test_a_zip_holds_the_same_bytes_and_starts_just_above_the_limit(monkeypatch):
    rows = [(number, "=Zoë 🎬\r\n\n绊") for number in range(5_000)]
    lines = "".join(f'{number},"\'{text}"\r\n' for number, text in rows)
    expected = f"n,text\r\n{lines}".encode("utf-8-sig")

    monkeypatch.setattr(writer, "MAX_UNZIPPED_BYTES", len(expected))
    assert writer.write_csv("table.csv", ("n", "text"), rows) == ("table.csv", expected)

    monkeypatch.setattr(writer, "MAX_UNZIPPED_BYTES", len(expected) - 1)
    name, data = writer.write_csv("table.csv", ("n", "text"), rows)
    assert name == "table.zip"
    assert len(data) < len(expected) / 4
    assert zipfile.ZipFile(io.BytesIO(data)).read("table.csv") == expected


def test_a_large_table_is_never_in_memory_whole():
    rows = (["x" * 1_000] for _ in range(writer.MAX_UNZIPPED_BYTES // 1_000))
    tracemalloc.start()
    file = writer.write_csv("table.csv", ["text"], rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert file.name == "table.zip"
    assert peak < writer.MAX_UNZIPPED_BYTES / 4
