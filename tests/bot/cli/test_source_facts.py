"""A source's facts.csv and tags.csv, as they show in search, imports and the catalogue."""

import pytest

from core.datasets.store import load_installed_dataset
from core.recommend.fact_columns import LabelKind

MOVIES = """movieId,title,genres
1,"Matrix, The (1999)",Action|Sci-Fi
2,"Shawshank Redemption, The (1994)",Drama
3,Air: Courting a Legend (2023),Drama
4,The Northman,Action
5,Connected (2020),Animation
6,The Cursed: Dead Man's Prey (2021),Horror|Mystery
7,Cosmos,(no genres listed)
"""
FACTS = """wikidata_id,imdb_id,title,year,genres,critics,themes,other_titles,letterboxd
Q1,tt0000001,The Matrix,1999,,83,simulation|dystopian,,the-matrix
Q2,tt0000002,The Shawshank Redemption,1994,,,,Le ali della libertà,
Q3,,Air,2023,Drama,,,,
Q4,,The Northman,2022,Action,,,,
Q5,tt0000005,The Mitchells vs. the Machines,2021,,,,,
Q6,,The Cursed,2021,Horror,,,,
Q7,,Cosmos,2023,Drama,,,,
Q8,tt0000008,Sinners,2025,Horror,,,I peccatori,grilled-cheese
Q9,tt0000008,Sinners,2025,Horror,,,,
"""
TAGS = [
    *((rater, "Time-Travel") for rater in range(12)),
    *((rater, tag) for rater in range(3) for tag in ("dystopia", "Keanu Reeves", "sci-fi")),
    *((rater, tag) for rater in range(2) for tag in ("robot", "BD-R", "In Netflix queue", "bad")),
    *[(0, "golf")] * 5,
]


@pytest.fixture
def install(matinee, tmp_path):
    def install_source(facts=FACTS, encoding="utf-8"):
        ids, directory = range(1, 8), tmp_path / "source"
        directory.mkdir(exist_ok=True)
        ratings = (f"{r},{film},{1 + (r + film) % 5}" for r in range(5) for film in ids)
        for name, lines in {
            "movies": [MOVIES],
            "links": ["movieId,imdbId,tmdbId", *(f"{film},{film}," for film in ids)],
            "ratings": ["userId,movieId,rating", *ratings],
            "tags": ["userId,movieId,tag", *(f"{r},1,{tag}" for r, tag in TAGS), "1,99,dogs"],
        }.items():
            (directory / f"{name}.csv").write_text("\n".join(lines), "utf-8")
        (directory / "facts.csv").write_bytes(facts.encode(encoding))
        return matinee("catalog", "update", "--from", directory)

    return install_source


@pytest.fixture
def found(matinee):
    def search_films(text):
        return [(r["movielens_id"], r["title"], r["year"]) for r in matinee("search", text).rows]

    return search_films


def test_a_row_joins_the_film_that_it_is_about_and_no_other(install, found):
    install()
    assert sorted(found("")) == [
        ("", "Cosmos", "2023"),
        ("", "Sinners", "2025"),
        ("", "The Cursed", "2021"),
        ("1", "The Matrix", "1999"),
        ("2", "The Shawshank Redemption", "1994"),
        ("3", "Air", "2023"),
        ("4", "The Northman", "2022"),
        ("5", "The Mitchells vs. the Machines", "2020"),
        ("6", "The Cursed: Dead Man's Prey", "2021"),
        ("7", "Cosmos", ""),
    ]
    assert found("connected")[0][0] == "5"


def test_themes_are_the_facts_own_and_the_tags_that_raters_agree_on(install, data_dir):
    install()
    catalogue = load_installed_dataset(data_dir / "catalogue").catalogue
    themes = catalogue.get_facts(1).get_label_names(LabelKind.THEME)
    assert themes == ["simulation", "dystopia", "time travel", "robots"]
    assert catalogue.get_facts(2).get_label_names(LabelKind.THEME) == []


def test_an_import_matches_other_titles_and_letterboxd_links(install, matinee, tmp_path):
    install()
    (tmp_path / "mine.csv").write_text(
        "title,year,rating\nLe ali della libertà,1994,4.5\nI peccatori,2025,4\n"
        "https://letterboxd.com/film/the-matrix/,,3\nletterboxd.com/film/air-2023,,2\n",
        "utf-8",
    )
    rows = matinee("import", "mine.csv", "--dry-run").rows
    assert {row["status"] for row in rows} == {"matched"}
    assert [row["movielens_id"] for row in rows] == ["2", "", "1", "3"]
    assert rows[1]["imdb_id"] == "tt0000008"


def test_a_letterboxd_link_is_found_by_its_slug_or_else_by_its_words(install, found):
    install()
    assert found("<https://letterboxd.com/ann/film/grilled-cheese/1/>") == [("", "Sinners", "2025")]
    assert found("https://letterboxd.com/film/cosmos-2023-1/")[0] == ("", "Cosmos", "2023")


def test_facts_that_a_spreadsheet_saved_read_the_same(install, found):
    resaved_facts = (
        FACTS.replace(",83,", ",83%,").replace("tt000000", "").replace(",2025,", ",2025.0,")
    )
    assert install(resaved_facts.replace("\n", "\r\n") + ",,,,,,,,\r\n", "utf-8-sig").exit_code == 0
    assert found("tt0000008") == [("", "Sinners", "2025")]


@pytest.mark.parametrize(
    ("facts", "encoding", "message"),
    [
        (FACTS.replace(",", ";"), "utf-8", "with commas between"),
        (FACTS, "cp1252", "save it as CSV UTF-8"),
        (FACTS.replace(",83,", ",830,"), "utf-8", "line 2: critics 830 is not a percentage"),
        (FACTS.replace("Air,2023", "Air,soon"), "utf-8", "line 4: year soon is not a year"),
        (FACTS + 'Q10,,"Cut off', "utf-8", "is not valid CSV"),
        ("", "utf-8", "does not start with a header line"),
    ],
    ids=["semicolons", "encoding", "score", "year", "cut off", "empty"],
)
def test_malformed_facts_are_named_and_change_nothing(install, found, facts, encoding, message):
    result = install(facts, encoding)
    assert result.exit_code == 1
    assert "facts.csv" in result.stderr
    assert message in result.stderr
    assert found("toy story")[0] == ("1", "Toy Story", "1995")
