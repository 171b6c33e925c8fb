import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.formats.tabular.cells import escape_formula, is_unrated, parse_score, unescape_formula


@pytest.mark.parametrize(
    "text",
    ["4.5", "4,5", " 4.50 ", "+4.5", "4½", "4 1/2", "４．５", "4.5E+00", "4.5 Stars", "4.5★"],
)
def test_a_number_as_people_write_it(text):
    assert parse_score(text) == (4.5, None)


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("★★★½", (3.5, 5)),
        ("⭐️⭐️", (2, 5)),
        ("★☆☆☆☆", (1, 5)),
        ("8/10", (8, 10)),
        ("3 of 5", (3, 5)),
        ("3/4", (3, 4)),
        ("3 1/2 out of 4 stars", (3.5, 4)),
        ("14/20", (14, 20)),
        ("85%", (85, 100)),
        ("72,5 %", (72.5, 100)),
    ],
)
def test_a_cell_can_state_its_scale(text, score):
    assert parse_score(text) == score


@pytest.mark.parametrize("text", ["", "inf", "nan", "1_0", "3-4", "4.5½", "2024-05-04", "about 4"])
def test_anything_else_is_no_score(text):
    assert parse_score(text) is None


def test_marks_for_unrated():
    assert all(map(is_unrated, ["", "NA", "n/a", "?", "-", "—", "#N/A", "Not seen"]))
    assert not any(map(is_unrated, ["0", "-1", "4?", "#DIV/0!"]))


@given(st.text("'=+-@a ", max_size=5))
def test_a_guarded_text_is_no_formula_and_comes_back_unchanged(text):
    assert not escape_formula(text).startswith(("=", "+", "-", "@"))
    assert unescape_formula(escape_formula(text)) == text


def test_a_title_keeps_its_own_apostrophe():
    assert unescape_formula("'71") == "'71"
