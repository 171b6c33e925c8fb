import zipfile

import pytest

from core.catalogue.film import Film
from core.catalogue.starter import STARTER
from core.errors import ErrorCode, MatineeError
from core.genres import encode_genre_mask
from core.sources.movielens import reader
from core.sources.movielens.reader import MovieLensSource
from tests.support.evaluation.rating_sets import read_movielens

MOVIES = (
    'movieId,title,genres\n90000000000,NA,(no genres listed)\n0,"Matrix, The (1999)",Sci-Fi|War\n'
)
RATINGS = "userId,movieId,rating,timestamp\nbo,0,2,1\nal,0,1,2\nal,90000000000,0.5,3\nal,0,5,4\n"
FILES = {"movies.csv": MOVIES, "ratings.csv": RATINGS}


def write_directory(path, files, prefix=""):
    (path / prefix).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (path / prefix / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
    return path


def write_zip(path, files, prefix=""):
    with zipfile.ZipFile(path / "data.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(prefix + name, content)
    return path / "data.zip"


def read_contents(source):
    catalogue, ratings = read_movielens(source)
    films = [catalogue.get_film_at(row) for row in range(len(catalogue))]
    return films, sorted(zip(ratings.raters, ratings.films, ratings.stars, strict=True))


EXPECTED = (
    [
        Film(0, "The Matrix", 1999, encode_genre_mask(["Sci-Fi", "War"])),
        Film(90000000000, "NA", None),
    ],
    [(0, 0, 5), (0, 1, 0.5), (1, 0, 2)],
)


@pytest.mark.parametrize("write", [write_directory, write_zip])
@pytest.mark.parametrize("inside", ["", "ml-32m/"])
def test_directories_and_zips_read_alike_and_a_later_rating_counts(tmp_path, write, inside):
    source = write(tmp_path, FILES, inside)
    assert read_contents(source) == EXPECTED
    assert read_movielens(source)[0].get_rating_summary(0) == (2, 3.5)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\n\n,,\n"),
        lambda text: text.replace("movieId,", "MOVIEID , "),
    ],
)
def test_resaved_files_read_the_same(tmp_path, resave):
    files = {name: resave(text) for name, text in FILES.items()}
    assert read_contents(write_directory(tmp_path, files)) == EXPECTED


def test_links_are_optional_film_by_film(tmp_path):
    links = "movieId,imdbId,tmdbId\n0,0133093,\n90000000000,,603\n5,1,1\n"
    films, _ = read_contents(write_directory(tmp_path, FILES | {"links.csv": links}))
    assert [(film.imdb_id, film.tmdb_id) for film in films] == [("tt0133093", None), (None, 603)]


def test_ratings_come_in_chunks_and_a_late_fault_names_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_CHUNK_ROWS", 2)
    source = write_zip(tmp_path, FILES | {"ratings.csv": RATINGS + "cy,0,9,5\n"})
    chunks = MovieLensSource(source).iter_rating_chunks()
    assert [next(chunks)["rating"].tolist() for _ in range(2)] == [[2, 1], [0.5, 5]]
    with pytest.raises(MatineeError, match="line 6: rating 9 ") as raised:
        next(chunks)
    assert raised.value.code is ErrorCode.INVALID_CELL


@pytest.mark.parametrize(
    ("name", "content", "code", "named_value"),
    [
        ("movies.csv", None, ErrorCode.UNKNOWN_FILE_FORMAT, None),
        ("ratings.csv", None, ErrorCode.UNKNOWN_FILE_FORMAT, None),
        ("movies.csv", "", ErrorCode.MISSING_COLUMN, None),
        ("movies.csv", MOVIES.replace(",", ";", 2), ErrorCode.MISSING_COLUMN, "movieId"),
        ("movies.csv", MOVIES + "0,Again,War\n", ErrorCode.INVALID_CELL, "line 4: movieId 0 "),
        ("movies.csv", MOVIES + "-1,Minus,War\n", ErrorCode.INVALID_CELL, "line 4: movieId -1 "),
        ("movies.csv", MOVIES + "5, ,War\n", ErrorCode.INVALID_CELL, "line 4: title "),
        ("movies.csv", MOVIES + "5,Heat, The,War\n", ErrorCode.FILE_UNREADABLE, "line 4"),
        (
            "movies.csv",
            "movieId,title,genres\n5,Heat, The,War\n",
            ErrorCode.FILE_UNREADABLE,
            "line 2",
        ),
        (
            "movies.csv",
            (MOVIES + "5,Léon,War\n").encode("cp1252"),
            ErrorCode.FILE_UNREADABLE,
            "UTF-8",
        ),
        ("ratings.csv", "userId,movieId,rating\n", ErrorCode.FILE_EMPTY, None),
        ("ratings.csv", RATINGS + "cy,0,good,5\n", ErrorCode.INVALID_CELL, "line 6: rating good "),
        ("ratings.csv", RATINGS + "cy,0\n", ErrorCode.INVALID_CELL, "line 6: rating "),
        ("ratings.csv", RATINGS + ",0,3,5\n", ErrorCode.INVALID_CELL, "line 6: userId "),
        ("ratings.csv", RATINGS + "cy,1.5,3,5\n", ErrorCode.INVALID_CELL, "line 6: movieId 1.5 "),
        ("ratings.csv", RATINGS + "cy,8,3,5\n", ErrorCode.INVALID_CELL, "line 6: movieId 8 "),
        (
            "links.csv",
            "movieId,imdbId,tmdbId\n0,x,1\n",
            ErrorCode.INVALID_CELL,
            "line 2: imdbId x ",
        ),
    ],
)
def test_a_fault_is_one_line_that_names_it(tmp_path, name, content, code, named_value):
    files = {
        file_name: text for file_name, text in (FILES | {name: content}).items() if text is not None
    }
    with pytest.raises(MatineeError, match=named_value) as raised:
        read_movielens(write_directory(tmp_path, files))
    assert raised.value.code is code
    assert name in str(raised.value)
    assert "\n" not in str(raised.value)


def test_a_missing_cut_or_damaged_source_is_refused(tmp_path):
    with pytest.raises(MatineeError) as raised:
        MovieLensSource(tmp_path / "nothing")
    assert raised.value.code is ErrorCode.FILE_ACCESS_FAILED
    source = write_zip(tmp_path, FILES)
    original_bytes = source.read_bytes()
    for corrupt_bytes in (original_bytes[:-40], original_bytes.replace(b"bo,0,2", b"bo,0,3")):
        source.write_bytes(corrupt_bytes)
        with pytest.raises(MatineeError) as raised:
            read_movielens(source)
        assert raised.value.code is ErrorCode.FILE_UNREADABLE


def test_two_data_sets_side_by_side_are_not_guessed_between(tmp_path):
    write_directory(tmp_path, FILES, "one")
    with pytest.raises(MatineeError) as raised:
        MovieLensSource(write_directory(tmp_path, FILES, "other"))
    assert raised.value.code is ErrorCode.AMBIGUOUS_LAYOUT


def test_the_starter_is_whole_and_has_its_notice():
    catalogue, ratings = read_movielens(STARTER)
    assert (len(catalogue), len(ratings), ratings.raters.max() + 1) == (9061, 99_997, 671)
    assert STARTER.stat().st_size <= 6_000_000
    notice = STARTER.with_name("NOTICE.md").read_text(encoding="utf-8")
    assert "GroupLens" in notice
    assert "model-written" in notice
    with zipfile.ZipFile(STARTER) as archive:
        assert archive.namelist() == ["movies.csv", "ratings.csv"]
