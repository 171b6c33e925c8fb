import io
from datetime import UTC, date, datetime

import openpyxl
import pytest

from core.errors import ErrorCode, MatineeError
from core.formats.export_reader import read_export
from core.formats.exports.entries import EntryKind
from core.genres import decode_genre_mask
from tests.support.export_files import (
    build_csv_table,
    build_imdb_ratings,
    build_letterboxd_diary,
    build_letterboxd_list,
    build_letterboxd_ratings,
    build_trakt_export,
    build_zip,
)

ALIEN = {"title": "Alien", "year": 1979, "ids": {"imdb": "tt0078748", "tmdb": 348}}
ONE_RATING = {
    "Letterboxd": (build_letterboxd_ratings(("Alien", 1979, 4)), 4, 5),
    "Letterboxd, to import": (
        b"imdbID,tmdbID,Title,Year,Rating,WatchedDate\ntt0078748,348,Alien,1979,4,2020-02-21",
        4,
        5,
    ),
    "IMDb": (build_imdb_ratings(("tt0078748", "Alien", 1979, 8)), 8, 10),
    "IMDb, 2018": (
        b"Const,Your Rating,Date Rated,Title,URL,Title Type,IMDb Rating,Year\n"
        b"tt0078748,8,2020-02-21,Alien,,movie,8.5,1979",
        8,
        10,
    ),
    "IMDb, 2017": (
        b"position,const,created,Title,Title type,You rated,IMDb Rating,Year\n"
        b"1,tt0078748,Fri Feb 21 00:00:00 2020,Alien,Feature Film,8,8.5,1979",
        8,
        10,
    ),
    "Criticker": (
        b"Score, Film Name, Year, Date Rated, Mini Review, URL, IMDB ID\n"
        b'80,"Alien",1979,"Feb 21 2020, 23:59","",,tt0078748',
        80,
        None,
    ),
    "Trakt": (
        build_trakt_export({"rated_at": "2020-02-21T23:59:59.000Z", "rating": 8, "movie": ALIEN}),
        8,
        10,
    ),
    "a plain sheet": (b"Film;Year;My rating;Date\nAlien;1979;4,5;21.2.2020", 4.5, None),
}


def read_entries(data, name="films.csv"):
    return read_export(data, name).entries


def summarize_entries(export):
    return [(entry.kind, entry.title, entry.score) for entry in export.entries]


@pytest.mark.parametrize("layout", ONE_RATING)
@pytest.mark.parametrize("pack", [bytes, lambda data: build_zip({"directory/export.csv": data})])
def test_the_source_is_worked_out_and_fixes_the_scale(layout, pack):
    data, score, out_of = ONE_RATING[layout]
    export = read_export(pack(data), "upload")
    [entry] = export.entries
    assert export.source == layout.partition(",")[0]
    assert (entry.title, entry.year, entry.score, entry.out_of) == ("Alien", 1979, score, out_of)
    assert (entry.when.date(), entry.problem) == (date(2020, 2, 21), "")


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: text.replace(",", ";").replace("4.5", "4,5").encode(),
        lambda text: f"My films\n\n{text}\n,,,,\n".encode(),
        lambda text: text.replace("Letterboxd URI,Rating", " letterboxd_uri ,RATING").encode(),
        lambda text: text.replace("2001", "2001.0").replace("Le F", "Le\xa0F").encode(),
    ],
)
def test_a_resaved_file_reads_the_same(resave):
    text = build_letterboxd_ratings(
        ("Le Fabuleux Destin d'Amélie", 2001, 4.5), ("Léon", 1994, 3)
    ).decode()
    assert [(e.title, e.year, e.score, e.out_of) for e in read_entries(resave(text))] == [
        ("Le Fabuleux Destin d'Amélie", 2001, 4.5, 5),
        ("Léon", 1994, 3, 5),
    ]


def test_a_workbook_keeps_numeric_titles_and_dates():
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Title", "Year", "Stars", "Watched"])
    book.active.append([1917, 2019, 4.5, date(2020, 2, 21)])
    book.save(buffer)
    [entry] = read_entries(buffer.getvalue(), "films.xlsx")
    assert (entry.title, entry.year, entry.score, entry.out_of) == ("1917", 2019, 4.5, 5)
    assert entry.when == datetime(2020, 2, 21, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("problem", "types"),
    [
        ("", ["Movie", "Film", "Película", "TV Movie", "Fernsehfilm", "Spielfilm", "Video"]),
        ("", ["Short", "Corto", "TV Special", "Especial de TV", "Documentary", ""]),
        ("a TV episode", ["TV Episode", "tvEpisode", "Épisode télévisé", "Episódio de TV"]),
        ("a TV series", ["TV Series", "tvMiniSeries", "Serie TV", "Fernsehserie", "Minissérie"]),
        ("a game", ["Video Game", "videoGame", "Videogioco", "Jeu vidéo", "Videospiel"]),
        ("a podcast", ["Podcast Series", "Podcast Episode"]),
        ("a music video", ["Music Video", "Musikvideo", "Video musicale"]),
    ],
)
def test_imdb_types_are_understood_in_its_languages(problem, types):
    for kind in types:
        assert (
            read_entries(build_imdb_ratings(("tt1", "Alien", 1979, 8), kind=kind))[0].problem
            == problem
        ), kind


def test_an_imdb_watchlist_has_films_to_watch_and_some_ratings():
    data = build_csv_table(
        "Position,Const,Created,Title,Title Type,Year,Genres,Your Rating,Date Rated",
        (1, "tt0078748", "2019-01-01", "Alien", "Movie", 1979, "Horror, Sci-Fi", 7, "2020-02-21"),
        (2, "tt0382932", "2019-01-02", "Ratatouille", "Movie", 2007, "Family, Music", "", ""),
    )
    assert [
        (e.kind, str(e.when.date()), decode_genre_mask(e.genres)) for e in read_entries(data)
    ] == [
        (EntryKind.RATING, "2020-02-21", ["Horror", "Sci-Fi"]),
        (EntryKind.WATCHLIST, "2019-01-02", ["Children"]),
    ]


def test_movielens_ids_survive_the_loss_of_their_zeros():
    header = "movie_id,imdb_id,tmdb_id,rating,average_rating,title"
    [entry] = read_entries(
        build_csv_table(header, (2571, 133093, "603.0", 4.0, 4.2, "Matrix, The (1999)"))
    )
    assert (entry.movielens_id, entry.imdb_id, entry.tmdb_id) == (2571, "tt0133093", 603)
    assert (entry.title, entry.year, entry.score, entry.out_of) == ("The Matrix", 1999, 4, 5)


def test_a_movielens_wishlist_is_a_watchlist():
    data = build_csv_table(
        "movie_id,imdb_id,tmdb_id,average_rating,title", (6, 113277, 949, 3.9, "Heat")
    )
    assert summarize_entries(read_export(data, "wishlist.csv")) == [
        (EntryKind.WATCHLIST, "Heat", None)
    ]


def test_trakt_items_are_each_accounted_for():
    data = build_trakt_export(
        {"rating": 8, "type": "episode", "episode": {"title": "Alien"}, "show": {"title": "X"}},
        {"rating": 8, "type": "season", "season": {"number": 1}, "show": {"title": "Fargo"}},
        {"rating": "great", "movie": ALIEN},
        None,
        {"last_watched_at": "2020-02-21T10:00:00Z", "movie": ALIEN},
        {"listed_at": "2020-02-21T10:00:00Z", "movie": {"title": "绊燎茶锅", "ids": None}},
    )
    assert [(e.kind, e.title, e.problem) for e in read_entries(data)] == [
        (EntryKind.RATING, "Alien", "a TV episode"),
        (EntryKind.RATING, "Fargo", "a TV series"),
        (EntryKind.RATING, "Alien", "“great” is not a rating"),
        (EntryKind.RATING, "", "not a film"),
        (EntryKind.WATCHED, "Alien", ""),
        (EntryKind.WATCHLIST, "绊燎茶锅", ""),
    ]


def test_a_trakt_zip_is_read_file_by_file():
    files = {
        "ratings-movies.json": build_trakt_export({"rating": 8, "movie": ALIEN}),
        "lists-watchlist.json": build_trakt_export({"listed_at": None, "movie": {"title": "Heat"}}),
        "lists-list-123-horror-watchlist.json": build_trakt_export(
            {"listed_at": None, "movie": ALIEN}
        ),
        "notes-ratings.json": build_trakt_export({"attached_to": {"rating": 8}, "movie": ALIEN}),
        "user-profile.json": b"{}",
    }
    assert summarize_entries(read_export(build_zip(files), "trakt.zip")) == [
        (EntryKind.WATCHLIST, "Heat", None),
        (EntryKind.RATING, "Alien", 8),
    ]


@pytest.mark.parametrize("directory_prefix", ["", "letterboxd-ann/"])
def test_a_letterboxd_zip_gives_ratings_then_watched_films_then_the_watchlist(directory_prefix):
    files = {
        "deleted/diary.csv": build_letterboxd_diary(("Cats", 2019, 1, "2020-01-01")),
        "orphaned/ratings.csv": build_letterboxd_ratings(("Cats", 2019, 1)),
        "watchlist.csv": build_letterboxd_list(("Heat", 1995)),
        "watched.csv": build_letterboxd_list(("Alien", 1979), ("Jaws", 1975)),
        "diary.csv": build_letterboxd_diary(
            ("Alien", 1979, 2, "2021-03-04"),
            ("Alien", 1979, 3, "2019-01-01"),
            ("Jaws", 1975, 5, "2018-01-01"),
        ),
        "ratings.csv": build_letterboxd_ratings(("Alien", 1979, 4), day=""),
    }
    export = read_export(
        build_zip({directory_prefix + name: data for name, data in files.items()}), "a.zip"
    )
    assert summarize_entries(export) == [
        (EntryKind.RATING, "Alien", 4),
        (EntryKind.WATCHED, "Jaws", None),
        (EntryKind.WATCHLIST, "Heat", None),
    ]
    assert export.entries[0].when.date() == date(2021, 3, 4)
    assert export.remarks == ["Diary and watched rows that only repeat a listed film: 4."]


def test_only_its_name_tells_a_letterboxd_watchlist_from_watched_films():
    data = build_letterboxd_list(("Heat", 1995))
    assert read_entries(data, "Watched (1).csv")[0].kind is EntryKind.WATCHED
    assert read_entries(data, "watchlist-ann-2024.csv")[0].kind is EntryKind.WATCHLIST
    with pytest.raises(MatineeError, match=r"name it watched\.csv or watchlist\.csv") as raised:
        read_entries(data, "films.csv")
    assert raised.value.code is ErrorCode.MISSING_COLUMN


@pytest.mark.parametrize(
    ("text", "score", "out_of"),
    [
        ("Title,Rating\nAlien (1979),4", 4, None),
        ("Title,Stars\nAlien [1979],4", 4, 5),
        ("Title,Stars\nAlien (1979),8", 8, None),
        ("Movie,Year,Rating (out of 10)\nAlien,1979,4", 4, 10),
        ("Movie,Year,Score (0-100)\nAlien,1979,4", 4, 100),
        ("Film,Year,Rating (0.5-5)\nAlien,1979,4", 4, 5),
        ("Film,Year,Rating\nAlien,1979,4/10", 4, 10),
        ("Film,Year,Rating\nAlien,1979,★★★½", 3.5, 5),
        ("Title,Year,Rating,My Rating\nAlien,1979,8.5,4", 4, None),
        ("Title,Year,Rating,Notes\nAlien,1979,4", 4, None),
        ("Alien,1979,4", 4, None),
        ("Alien (1979)\t4,5", 4.5, None),
    ],
)
def test_a_plain_sheet_fixes_its_scale_only_by_saying_it(text, score, out_of):
    [entry] = read_entries(text.encode())
    assert (entry.title, entry.year, entry.score, entry.out_of) == ("Alien", 1979, score, out_of)
    assert not entry.problem


def test_a_plain_sheet_reports_what_it_could_misread():
    parsed_entries = read_entries(
        b"Title,Rating\nAlien,4,5\nHeat,good\nMean Girls,3\ntt0078748,4\nAverage,3.5"
    )
    assert [entry.problem[:25] for entry in parsed_entries] == [
        "the row has more cells th",
        "“good” is not a rating",
        "",
        "",
        "a total, not a film",
    ]
    assert parsed_entries[3].imdb_id == "tt0078748"


@pytest.mark.parametrize(
    ("data", "code", "named_value"),
    [
        (b"", ErrorCode.FILE_EMPTY, None),
        (build_letterboxd_ratings(), ErrorCode.FILE_EMPTY, None),
        (b"Title,Year\nAlien,1979", ErrorCode.MISSING_COLUMN, "Rating"),
        (b"Year,Rating\n1979,4", ErrorCode.MISSING_COLUMN, "Title"),
        (b"Dear diary,\ntoday", ErrorCode.UNKNOWN_FILE_FORMAT, None),
        (b"\x89PNG\r\n\x1a\n\0\0\0", ErrorCode.FILE_UNREADABLE, None),
        (b'[{"rating": 8,\n', ErrorCode.FILE_UNREADABLE, "line 2"),
        (b'{"name": "Ann"}', ErrorCode.UNKNOWN_FILE_FORMAT, None),
        (b'{"a":' + b"[" * 100_000, ErrorCode.FILE_UNREADABLE, None),
        (
            build_zip({"ratings.csv": build_letterboxd_ratings(("Alien", 1979, 4))})[:-30],
            ErrorCode.FILE_UNREADABLE,
            None,
        ),
        (build_zip({"photo.jpg": b""}), ErrorCode.UNKNOWN_FILE_FORMAT, None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_is_refused_with_its_cause(data, code, named_value):
    with pytest.raises(MatineeError, match=named_value) as raised:
        read_entries(data)
    assert raised.value.code is code


def test_a_trakt_list_of_ones_own_is_no_watchlist():
    with pytest.raises(MatineeError) as raised:
        read_entries(
            build_trakt_export({"listed_at": None, "movie": ALIEN}), "lists-list-123-horror.json"
        )
    assert raised.value.code is ErrorCode.UNKNOWN_FILE_FORMAT


def test_simkl_gives_ratings_watched_and_planned_films_and_no_series():
    data = build_csv_table(
        "SIMKL_ID,Title,Type,Year,Watchlist,LastEpWatched,WatchedDate,Rating,Memo,TMDB,IMDB",
        (1, "Heat", "movie", 1995, "completed", "", "02-28-2017 15:58:41", 9, "Good", 949, ""),
        (2, "Alien", "movie", 1979, "completed", "", "", "", "", 348, "tt0078748"),
        (3, "Fargo", "movie", 1996, "plan to watch", "", "", "", "", "", ""),
        (4, "Akira", "anime", 1988, "completed", "s1e1", "", 8, "", "", ""),
        (5, "Monster", "anime", 2004, "completed", "s1e74", "", 9, "", "", ""),
        (6, "Death Note", "anime", 2006, "plantowatch", "", "", "", "", "", ""),
        (7, "Dark", "tv show", 2017, "completed", "s3e8", "", 9, "", "", ""),
    )
    assert [(e.kind, e.title, e.score, e.out_of) for e in read_entries(data) if not e.problem] == [
        (EntryKind.RATING, "Heat", 9, 10),
        (EntryKind.WATCHED, "Alien", None, 10),
        (EntryKind.WATCHLIST, "Fargo", None, 10),
        (EntryKind.RATING, "Akira", 8, 10),
    ]


def test_netflix_gives_stars_and_a_thumb_as_watched_for_each_profile():
    data = build_csv_table(
        "Profile Name,Title Name,Rating Type,Star Value,Thumbs Value,Event Utc Ts",
        ("Ann", "Forrest Gump", "thumb", 0, 2, "2020-07-29 22:39:57"),
        ("Ann", "Heat", "star", 4, "", "2015-07-29 22:39:57"),
        ("Kids", "Cars", "star", 5, "", "2015-07-29 22:39:57"),
    )
    export = read_export(data, "Ratings.csv")
    assert export.people == ["Ann", "Kids"]
    assert summarize_entries(export.filter_by_person("Ann")) == [
        (EntryKind.WATCHED, "Forrest Gump", None),
        (EntryKind.RATING, "Heat", 4),
    ]


def test_rows_in_two_encodings_each_keep_their_title():
    joined = build_imdb_ratings(("tt1", "Amélie", 2001, 9), ("tt2", "Álex", 2001, 9))
    joined += "tt3,3,,Double zéro,,,Movie,2004,".encode("cp1252")
    assert [entry.title for entry in read_entries(joined)] == ["Amélie", "Álex", "Double zéro"]


def test_critickers_ampersands_are_read_as_text():
    data = b"Score, Film Name, Year, Mini Review\n80,Thelma &amp; Louise,1991,\n"
    assert [entry.title for entry in read_export(data, "f").entries] == ["Thelma & Louise"]


@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        ("Ã©tÃ© indien", "été indien"),
        ("Ã©tÃ© au café", "été au café"),
        ("ÃƒÂ©tÃƒÂ© indien", "été indien"),
        ("NÃO é été", "NÃO é été"),
    ],
)
def test_text_that_is_garbled_wholly_or_in_part_is_repaired(cell, meant):
    [entry] = read_export(f"Title,Rating,Notes\n{cell},4,{cell}\n".encode(), "films.csv").entries
    assert (entry.title, entry.note) == (meant, meant)
