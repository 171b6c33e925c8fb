"""`matinee predict`, `recommend` and `evaluate`."""

import csv
import sys
from pathlib import Path

import numpy as np
import pytest

from core.errors import ErrorCode
from core.recommend.methods import Method

TERM_COLUMNS = ["mean", "member_bias", "film_bias", "taste"]
SURVEY = """\
Member,The Matrix,Toy_Story,Fargo (1996),Our Holiday Video
Ann,,5,4,4
Bob,5,3,4,
Cy,3,,1,2
Di,4,4,,
"""
# In the starter 1 is Toy Story, 318 The Shawshank Redemption and 2571 The Matrix.
MOVIES = """\
movieId,title,genres
1,"Matrix, The (1999)",Action|Sci-Fi
2,Pulp Fiction (1994),Crime
318,Our Holiday Video (2020),Documentary
4,Forrest Gump (1994),Drama
"""


def write_file(name, text):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def get_column(rows, name):
    return [row[name] for row in rows]


def get_numeric_values(rows):
    return [float(row[name] or 0) for row in rows for name in [*TERM_COLUMNS, "predicted"]]


@pytest.fixture
def survey(data_dir):
    return write_file("survey.csv", SURVEY)


@pytest.fixture
def source_directory(data_dir):
    write_file("own/movies.csv", MOVIES)
    return write_file(
        "own/ratings.csv", "userId,movieId,rating\n7,1,5\n7,318,2\n8,2,4\n8,1,3\n"
    ).parent


@pytest.fixture
def two_camps(data_dir):
    """Write ratings in which members like only films whose id has the parity of theirs."""
    rng = np.random.default_rng(0)
    lines = [
        f"{member},{film},{(4 if (member + film) % 2 == 0 else 2) + rng.integers(-1, 2) / 2}"
        for member in range(1, 61)
        for film in rng.choice(30, 20, replace=False) + 1
    ]
    films = [f"{film},Picture {chr(0x3B0 + film)} (2000),Drama" for film in range(1, 31)]
    write_file("camps/movies.csv", "\n".join(["movieId,title,genres", *films]))
    return write_file("camps/ratings.csv", "\n".join(["userId,movieId,rating", *lines])).parent


class TestReferenceValues:
    def test_every_listed_prediction(self, matinee, reference):
        with (reference / "cases/baseline.csv").open() as file:
            for case in csv.DictReader(file):
                path = reference / "data/baseline" / case["file"]
                rows = matinee("predict", path, "--method", case["method"]).rows
                predicted = {(row["member"], row["film"]): row["predicted"] for row in rows}
                assert predicted[case["member"], case["film"]] == case["predicted"], case

    def test_four_critics(self, matinee, reference):
        arguments = reference / "data/baseline/four-critics.csv", "--method", "textbook"
        rows = matinee("predict", *arguments).rows
        assert set(get_column(rows, "mean")) == {"3.9091"}
        assert get_column(rows[::4], "member_bias") == ["0.5909", "0.0909", "-0.9091", "0.5909"]
        assert get_column(rows[:4], "film_bias") == ["-0.2424", "0.7576", "-0.2424", "-0.4091"]
        assert sum(map(bool, get_column(rows, "actual"))) == 11
        recommended_rows = matinee("recommend", *arguments, "--include-rated", "-n", 2).rows
        assert get_column(recommended_rows, "film") == ["Star_Wars", "Sound_of_Music"] * 4

    @pytest.mark.parametrize("ending", [".xlsx", ".csv", "-as-saved.csv"])
    def test_sixteen_critics(self, matinee, reference, ending):
        path = reference / f"data/baseline/sixteen-critics{ending}"
        rows = matinee("predict", path, "--method", "mean-of-means").rows
        assert set(get_column(rows, "mean")) == {"4.03"}
        assert get_column(rows, "actual").count("") == 35
        assert rows[0]["film_bias"] == f"{4.27 - 3.87:.2f}"
        recommended_rows = matinee(
            "recommend", path, "--method", "mean-of-means", "--min-stars", 4
        ).rows
        rows_over_four = [row for row in rows if not row["actual"] and float(row["predicted"]) > 4]
        assert {(row["member"], row["film"]) for row in recommended_rows} == {
            (row["member"], row["film"]) for row in rows_over_four
        }


class TestPredict:
    def test_textbook_by_hand(self, matinee, survey):
        lines = matinee("predict", survey, "--method", "textbook").stdout.splitlines()
        assert lines[0] == (
            "member,film,title,mean,member_bias,film_bias,taste,predicted,low,high,actual"
        )
        # 39/11, 13/3 - 39/11 and 4 - 39/11
        assert lines[1] == "Ann,The Matrix,The Matrix,3.5455,0.7879,0.4545,,4.79,,,"
        assert lines[2].endswith(",4.79,,,5")
        assert len(lines) == 17

    @pytest.mark.parametrize("options", [[], ["--community", "none"]])
    def test_taste_fills_every_column_and_adds_up(self, matinee, survey, options):
        rows = matinee("predict", survey, *options).rows
        assert len(rows) == 16
        for row in rows:
            assert all(value for name, value in row.items() if name != "actual")
            total = np.clip(sum(float(row[term]) for term in TERM_COLUMNS), 0.5, 5)
            assert float(row["predicted"]) == pytest.approx(total, abs=1e-9)
            assert float(row["low"]) <= float(row["predicted"]) <= float(row["high"])
        bias = {row["member"]: float(row["member_bias"]) for row in rows}
        assert bias["Cy"] < bias["Ann"]

    def test_titles_are_matched_and_the_rest_named(self, matinee, survey):
        result = matinee("predict", survey)
        assert get_column(result.rows[:4], "title") == [
            "The Matrix (1999)", "Toy Story (1995)", "Fargo (1996)", "Our Holiday Video",
        ]  # fmt: skip
        assert result.stderr.splitlines()[1:] == ["  Our Holiday Video"]

    def test_two_columns_never_become_one_film(self, matinee):
        result = matinee("predict", write_file("s.csv", "Name,Matrix,The Matrix (1999)\nAnn,1,5\n"))
        assert get_column(result.rows, "title") == ["Matrix", "The Matrix (1999)"]
        assert get_column(result.rows, "actual") == ["1", "5"]
        assert "Matrix: The Matrix (1999) is already" in result.stderr

    def test_an_ambiguous_title_is_not_guessed(self, matinee):
        result = matinee("predict", write_file("s.csv", "Name,Hamlet,Hamlet 1996\nAnn,1,5\n"))
        assert get_column(result.rows, "title") == ["Hamlet", "Hamlet (1996)"]
        assert "Hamlet: could be Hamlet (" in result.stderr

    def test_a_guarded_export_is_matched_and_stays_guarded(self, matinee):
        text = "member,film,rating\n'=Ann,'*batteries,4\n'=Ann,'-The Matrix (1999),5\n"
        pairs = write_file("pairs.csv", "member,film\n'=Ann,-The Matrix (1999)\n")
        [row] = matinee("predict", write_file("club.csv", text), "--pairs", pairs).rows
        assert (row["member"], row["title"], row["actual"]) == ("'=Ann", "The Matrix (1999)", "5")

    @pytest.mark.parametrize("method", Method)
    def test_pairs_come_in_order_with_the_same_numbers(self, matinee, survey, method):
        pairs = write_file(
            "pairs.csv", "film,member\nthe matrix,Di\nToy_Story,ann\nthe matrix,Di\n"
        )
        all_rows = matinee("predict", survey, "--method", method).rows
        rows = matinee("predict", survey, "--method", method, "--pairs", pairs).rows
        assert get_numeric_values(rows) == get_numeric_values(
            [all_rows[12], all_rows[1], all_rows[12]]
        )
        assert get_column(rows, "member") == ["Di", "ann", "Di"]
        assert get_column(rows, "actual") == ["4", "5", "4"]

    @pytest.mark.parametrize("options", [[], ["--community", "none"], ["--method", "textbook"]])
    def test_strangers_get_the_prior(self, matinee, survey, options):
        pairs = write_file("pairs.csv", 'member,film\nEve,The Matrix\nAnn,"No, ""Such"" Film"\n')
        result = matinee("predict", survey, "--pairs", pairs, *options)
        new_member_row, unknown_film_row = result.rows
        assert float(new_member_row["member_bias"]) == pytest.approx(0, abs=0.1)
        assert unknown_film_row["film"] == 'No, "Such" Film'
        assert 3 < float(unknown_film_row["predicted"]) < 5
        assert "predicted as unrated:\n  Eve\n" in result.stderr

    def test_asking_about_other_titles_changes_nothing(self, matinee, survey):
        pairs = write_file("pairs.csv", "member,film\nAnn,The Matrix\nAnn,Up\nEve,Jaws\n")
        rows = matinee("predict", survey, "--community", "none", "--pairs", pairs).rows
        assert rows[0] == matinee("predict", survey, "--community", "none").rows[0]

    def test_no_pairs_give_only_the_header(self, matinee, survey):
        result = matinee("predict", survey, "--pairs", write_file("pairs.csv", "member,film\n"))
        assert (result.rows, result.stdout.count("\n")) == ([], 1)

    def test_a_directorys_ids_are_its_own_and_a_tables_the_communitys(
        self, matinee, source_directory
    ):
        directory_rows = matinee("predict", source_directory).rows
        csv_with_titles = (
            "member,film,rating\n7,The Matrix,5\n7,X,2\n8,Pulp Fiction,4\n8,The Matrix,3\n"
        )
        assert get_column(directory_rows[:3], "film") == ["1", "318", "2"]
        assert get_column(directory_rows[:2], "title") == [
            "The Matrix (1999)",
            "Our Holiday Video (2020)",
        ]
        title_rows = matinee("predict", write_file("t.csv", csv_with_titles)).rows
        assert get_numeric_values(directory_rows[3::2]) == pytest.approx(
            get_numeric_values(title_rows[3::2]), abs=0.01
        )
        ratings_only_rows = matinee("predict", source_directory / "ratings.csv").rows
        assert ratings_only_rows[0]["title"] == "Toy Story (1995)"

    def test_another_community(self, matinee, two_camps):
        club = write_file("club.csv", "userId,movieId,rating\n1,1,4\n1,3,4.5\n1,2,2\n1,4,1.5\n")
        pairs = write_file("pairs.csv", "userId,movieId\n1,5\n1,6\n")
        odd, even = matinee("predict", club, "--pairs", pairs, "--community", two_camps).rows
        assert float(odd["taste"]) > 0.5 > -0.5 > float(even["taste"])

    @pytest.mark.parametrize("text", ["Name,Up\nAnn,4\n", "Name,Up,Jaws\nAnn,4,4\nBob,4,4\nCy\n"])
    def test_the_least_of_ratings_teach_taste_alone(self, matinee, text):
        rows = matinee("predict", write_file("s.csv", text), "--community", "none").rows
        assert [float(row["predicted"]) for row in rows] == pytest.approx([4] * len(rows), abs=0.2)

    def test_a_terminal_gets_a_drawn_table_of_bounded_length(self, matinee, two_camps, monkeypatch):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        monkeypatch.setattr("bot.cli.frames.MAX_TERMINAL_ROWS", 5)
        result = matinee("predict", two_camps, "--method", "textbook")
        assert "─" in result.stdout
        assert "first 5 rows" in result.stderr

    def test_a_narrow_terminal_breaks_no_word_or_number(self, matinee, monkeypatch):
        survey = write_file("s.csv", "Name,The Shawshank Redemption,Fargo\nAnn,4.5,\nBob,5,2\n")
        [first, *_] = matinee("predict", survey).rows
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        monkeypatch.setenv("COLUMNS", "80")
        output = matinee("predict", survey).stdout
        for word in ("member", "predicted", *" ".join(first.values()).split()):
            assert word in output

    def test_slips_that_do_not_stop_the_reading_are_listed(self, matinee):
        path = write_file("s.csv", 'member,film,rating\nAnn,"Up,4\nBob,Up,3\nBOB,Jaws,2\n')
        assert matinee("predict", path, "--method", "textbook").stderr == (
            "Read as the same:\n  BOB and Bob\n"
            "Members with no ratings:\n  Ann\n"
            "Films with no ratings:\n  Up,4\n"
        )

    def test_a_failure_is_one_line_and_no_table(self, matinee):
        result = matinee("predict", write_file("s.csv", "Name,Up,Jaws\nAnn,4,9\n"))
        assert (result.exit_code, result.stdout) == (1, "")
        assert result.stderr == (
            "matinee: s.csv, cell C2: '9' is off the scale of 0.5 to 5. "
            "If the ratings are out of N, add --scale N.\n"
        )


class TestRecommend:
    def test_baseline_ties_keep_the_order_first_rated(self, matinee, survey):
        options = "--method", "textbook", "--member", "cy"
        rows = matinee("recommend", survey, *options, "--include-rated").rows
        assert [(row["rank"], row["film"]) for row in rows] == [
            ("1", "Toy_Story"), ("2", "The Matrix"), ("3", "Fargo (1996)"),
            ("4", "Our Holiday Video"),
        ]  # fmt: skip
        assert get_column(matinee("recommend", survey, *options).rows, "film") == ["Toy_Story"]

    def test_taste_draws_on_the_community_and_agrees_with_predict(self, matinee, survey):
        rows = matinee("recommend", survey, "-n", 6).rows
        assert get_column(rows, "rank") == list("123456") * 4
        assert not {"Toy_Story", "Toy Story (1995)"} & set(get_column(rows[:6], "film"))
        pairs = write_file("pairs.csv", matinee("recommend", survey, "-n", 6).stdout)
        predicted_rows = matinee("predict", survey, "--pairs", pairs).rows
        assert get_column(predicted_rows, "predicted") == get_column(rows, "predicted")

    def test_min_stars_still_fills_the_list(self, matinee, survey):
        rows = matinee("recommend", survey, "--member", "Ann", "--min-stars", 4.3).rows
        assert len(rows) == 10
        assert min(map(float, get_column(rows, "predicted"))) >= 4.3

    def test_no_film_that_a_rated_title_may_mean_is_offered(self, matinee):
        path = write_file("s.csv", "Name,Hamlet,Matrix,The Matrix (1999)\nAnn,5,5,\nBob,,,4\n")
        rows = matinee("recommend", path, "-n", 9000).rows
        recommended_pairs = {(row["member"], row["title"]) for row in rows}
        assert ("Bob", "Hamlet (1996)") in recommended_pairs
        assert not {("Ann", "Hamlet (1996)"), ("Ann", "The Matrix (1999)")} & recommended_pairs

    def test_alone_it_offers_the_files_own_films(self, matinee, survey):
        options = "--community", "none", "--member", "Bob"
        assert get_column(matinee("recommend", survey, *options).rows, "film") == [
            "Our Holiday Video"
        ]
        assert len(matinee("recommend", survey, *options, "--include-rated").rows) == 4

    def test_ids_never_point_at_another_film_of_the_directory(self, matinee, source_directory):
        rows = matinee("recommend", source_directory, "--member", 7, "-n", 200).rows
        films = {row["title"]: row["film"] for row in rows}
        assert "The Matrix (1999)" not in films
        assert (films["Pulp Fiction (1994)"], films["Forrest Gump (1994)"]) == ("2", "4")
        assert films["Fight Club (1999)"] == "2959"
        assert films["The Shawshank Redemption (1994)"] == "The Shawshank Redemption (1994)"

    @pytest.mark.parametrize("method", Method)
    def test_an_empty_list_is_explained(self, matinee, survey, method):
        result = matinee("recommend", survey, "--method", method, "--min-stars", 9)
        assert result.rows == []
        assert "No film is left" in result.stderr

    def test_an_unknown_member(self, matinee, survey):
        result = matinee("recommend", survey, "--member", "Anne")
        assert result.exit_code == 1
        assert "no member 'Anne'. Among its members: 'Ann'." in result.stderr


class TestEvaluate:
    def test_taste_wins_where_tastes_differ_and_nothing_leaks(self, matinee, two_camps):
        rows = matinee("evaluate", two_camps, "--community", "none").rows
        assert get_column(rows, "method") == list(Method)
        assert get_column(rows, "held_out") == ["1200"] * 3
        taste, textbook, _ = map(float, get_column(rows, "rmse"))
        # The noise in the ratings is 0.41 stars, and each group is 1 star from the mean.
        assert 0.4 < taste < 0.6 < 1.08 < textbook

    def test_by_hand(self, matinee):
        path = write_file("s.csv", "Name,Up,Jaws\nAnn,4,2\nBob,5,\n")
        [row] = matinee("evaluate", path, "--method", "textbook").rows
        # The leave-one-out predictions of the three ratings are 3.5, 4 and 4.
        assert (row["rmse"], row["mae"]) == (f"{(5.25 / 3) ** 0.5:.4f}", f"{3.5 / 3:.4f}")

    @pytest.mark.parametrize("options", [[], ["--community", "none"]])
    def test_a_tiny_survey_is_repeatable_and_carries_a_warning(self, matinee, survey, options):
        result = matinee("evaluate", survey, *options)
        assert get_column(result.rows, "held_out") == ["11"] * 3
        assert "largely chance" in result.stderr
        assert matinee("evaluate", survey, *options).stdout == result.stdout

    def test_one_rating_is_too_few(self, matinee):
        result = matinee("evaluate", write_file("s.csv", "Name,Up\nAnn,4\n"))
        assert result.error_code is ErrorCode.INSUFFICIENT_DATA


class TestSheets:
    FILMS_IN_COLUMNS = "name,Heat,Alien,Fargo\nAnn,4,5,3\nCarrie,3,,4\nCat,5,2,4\n"
    FILMS_IN_ROWS_OUT_OF_TEN = "name,Ann,Carrie,Cat\nHeat,8,6,10\nAlien,10,,4\nFargo,6,8,8\n"

    @pytest.mark.parametrize("verb", ["predict", "recommend", "evaluate"])
    def test_a_sheet_gives_the_same_either_way_round_and_on_any_scale(self, matinee, verb):
        expected_rows = matinee(verb, write_file("a.csv", self.FILMS_IN_COLUMNS)).rows
        assert expected_rows
        assert (
            matinee(verb, write_file("d.csv", self.FILMS_IN_ROWS_OUT_OF_TEN), "--scale", 10).rows
            == expected_rows
        )

    def test_a_sheet_of_unknown_films_needs_its_orientation(self, matinee):
        sheet = write_file("s.csv", "Name,Ann,Bob\nOur Holiday Video,4,3\n")
        assert "--films-in rows|columns" in matinee("predict", sheet).stderr
        rows = matinee("predict", sheet, "--films-in", "rows").rows
        assert (get_column(rows, "member"), get_column(rows, "actual")) == (
            ["Ann", "Bob"],
            ["4", "3"],
        )

    def test_a_form_has_its_other_questions_named(self, matinee):
        form = "Timestamp,Toy Story,Gender,Favourite sport\n2016-09-26 12:22:24,4,Male,Golf\n"
        result = matinee("predict", write_file("form.csv", form))
        assert [(row["member"], row["film"]) for row in result.rows] == [("1", "Toy Story")]
        assert "passed over:\n  Timestamp\n  Gender\n  Favourite sport\n" in result.stderr

    def test_a_rating_between_half_stars_is_shown_as_it_was_given(self, matinee):
        data = write_file("u.data", "3\t1\t3\t1\n4\t1\t2.8978348799\t1\n")
        result = matinee("predict", data, "--method", "textbook")
        assert get_column(result.rows, "actual") == ["3", "2.8978348799"]
        assert "MovieLens 100K" in result.stderr
