import pytest

from core.errors import ErrorCode, MatineeError
from core.services.predictions.filters import parse_year_range


@pytest.mark.parametrize(
    ("text", "span"),
    [
        ("", (0, 0)),
        ("1994", (1994, 1994)),
        ("1990s", (1990, 1999)),
        ("the 80's", (1980, 1989)),
        ("'70s", (1970, 1979)),
        ("00s", (2000, 2009)),
        ("1980-1999", (1980, 1999)),
        ("1999 – 1980", (1980, 1999)),
        ("From 1980 to 1999", (1980, 1999)),
        ("2010-", (2010, 0)),
        ("2010+", (2010, 0)),
        ("since 2010", (2010, 0)),
        ("after 2010", (2011, 0)),
        ("-1970", (0, 1970)),
        ("before 1970", (0, 1969)),
    ],
)
def test_years_as_people_write_them(text, span):
    assert parse_year_range(text) == span


@pytest.mark.parametrize("text", ["94", "old", "1990-95", "19999"])
def test_other_years_are_refused(text):
    with pytest.raises(MatineeError) as raised:
        parse_year_range(text)
    assert raised.value.code is ErrorCode.INVALID_YEAR
