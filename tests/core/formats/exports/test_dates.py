from datetime import UTC, date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.formats.export_reader import read_export
from core.formats.exports.dates import parse_dates
from tests.support.export_files import build_letterboxd_ratings

PATTERNS = [
    "%Y-%m-%d", "%Y/%m/%d 23:59", "%Y%m%d", "%Y-%m-%dT23:59:59.000Z", "%Y-%m-%d 00:30:00+05:30",
    "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%y", "%m/%d/%y 11:59 PM", "%d-%b-%y", "%d %B %Y", "%B %d, %Y",
    "%b %d %Y, 22:06", "%a %b %d 00:00:00 %Y",
]  # fmt: skip


@given(st.dates(date(1990, 1, 1), date(2060, 1, 1)), st.sampled_from(PATTERNS))
def test_a_date_stays_its_calendar_day(day, pattern):
    text, unambiguous_text = day.strftime(pattern), date(2020, 1, 31).strftime(pattern)
    assert parse_dates([text, unambiguous_text])[text].astimezone(UTC).date() == day


@pytest.mark.parametrize("text", ["43882", "43882.75", "1582286400", "1582286400000"])
def test_dates_as_numbers(text):
    assert parse_dates([text])[text].date() == date(2020, 2, 21)


@pytest.mark.parametrize("text", ["2020-13-45", "soon", "31/31/2020", "0001-01-01", "2020"])
def test_what_is_no_date_is_left_out(text):
    assert parse_dates([text]) == {}


def test_a_day_that_could_be_a_month_is_not_guessed_and_the_rating_is_kept():
    export = read_export(
        build_letterboxd_ratings(("Alien", 1979, 4), day="1/2/2024"), "ratings.csv"
    )
    [entry] = export.entries
    assert (entry.score, entry.when, entry.problem) == (4, None, "")
    assert "“1/2/2024” are unclear" in export.remarks[0]
