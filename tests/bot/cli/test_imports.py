from collections import Counter

import pytest

from tests.support.export_files import (
    build_criticker_ratings,
    build_letterboxd_list,
    build_letterboxd_ratings,
    build_zip,
)
from tests.support.servers.movielens_sources import FILMS, write_source


@pytest.fixture
def dry_run(matinee, tmp_path):
    def run_dry_import(data, *options):
        (tmp_path / "export").write_bytes(data)
        return matinee("import", "export", "--dry-run", *options)

    return run_dry_import


def test_each_rating_gets_a_line_in_the_files_order(dry_run, matinee, tmp_path):
    films = [*FILMS, (1387, "Jaws (1975)", "Horror", 73195, 578)]
    matinee("catalog", "update", "--from", write_source(tmp_path / "source.zip", films))
    ratings = [("Unheard Of", 2025, 3), ("Heat", 1995, 0), ("Matrix", 1999, 4.5)]
    files = {
        "ratings.csv": build_letterboxd_ratings(*ratings),
        "watchlist.csv": build_letterboxd_list(("Jaws", 1975)),
    }
    result = dry_run(build_zip(files))
    assert result.stdout.splitlines() == [
        "title,year,stars,status,movielens_id,imdb_id,reason",
        "Unheard Of,2025,3.0,new,,,not in the catalogue",
        'Heat,1995,,skipped,,,"a rating of 0, which means not rated (ratings.csv row 3)"',
        "Matrix,1999,4.5,matched,2571,tt0133093,as The Matrix (1999)",
    ]
    assert "which --all lists: 1" in result.stderr
    assert dry_run(build_zip(files), "--all").rows[-1]["reason"] == "watchlist"


def test_an_open_scale_is_asked_for(dry_run):
    data = build_criticker_ratings(("Heat", 1995, 8))
    result = dry_run(data)
    assert [(row["status"], row["stars"]) for row in result.rows] == [("matched", "")]
    assert "--scale" in result.stderr
    assert dry_run(data, "--scale", 10).rows[0]["stars"] == "4.0"


def test_a_failure_is_one_line(matinee, dry_run):
    for result, cause in [
        (dry_run(b""), "is empty"),
        (matinee("import", "export"), "add --dry-run"),
        (matinee("import", "missing.csv", "--dry-run"), "missing.csv"),
    ]:
        assert (result.exit_code, result.stdout) == (1, "")
        assert cause in result.stderr
        assert result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("name", "ratings", "skipped"),
    [
        ("criticker.csv", 1918, 0),
        ("imdb-2017.csv", 550, 31),
        ("imdb-2018-mostly-tv.csv", 1744, 1574),
        ("imdb-2018-windows-1252.csv", 3086, 140),
        ("imdb-current.csv", 963, 741),
        ("imdb-italian.csv", 836, 53),
        ("imdb-watchlist.csv", 3, 0),
        ("letterboxd-a.zip", 521, 0),
        ("letterboxd-b.zip", 1715, 0),
        ("letterboxd-c.zip", 1678, 0),
        ("letterboxd-d.zip", 721, 0),
        ("letterboxd-e-resaved-dates.zip", 445, 0),
        ("letterboxd-f.zip", 556, 0),
        ("letterboxd-g-2017.zip", 1056, 0),
        ("movielens-org.csv", 1063, 0),
        ("trakt-ratings-movies.json", 800, 1),
    ],
)
def test_real_exports_go_in_with_few_questions(matinee, reference, name, ratings, skipped):
    result = matinee("import", reference / "data/exports" / name, "--dry-run")
    statuses = Counter(row["status"] for row in result.rows)
    assert (statuses.total(), statuses["skipped"]) == (ratings, skipped)
    assert statuses["ambiguous"] <= ratings / 100
    assert "unclear" not in result.stderr


def test_a_sheet_of_several_people_needs_a_name(matinee, tmp_path):
    (tmp_path / "club.csv").write_text("Movie,Ann,Bob\nHeat,9,2\nAlien,5,")
    arguments = ("import", "club.csv", "--dry-run", "--scale", "10")
    assert "such as Ann, Bob. Name one with --member" in matinee(*arguments).stderr
    rows = matinee(*arguments, "--member", "ann").rows
    assert [(row["title"], row["stars"]) for row in rows] == [("Heat", "4.5"), ("Alien", "2.5")]
