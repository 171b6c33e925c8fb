import pytest

from core.errors import ErrorCode, MatineeError
from core.time_parser.alternatives import parse_alternatives
from core.time_parser.parser import to_local_datetime
from tests.support.steps import make_timestamp

THURSDAY = make_timestamp(1, 12)


@pytest.mark.parametrize(
    ("typed", "times"),
    [
        ("friday 8pm", []),
        ("Saturday 7pm OR Friday 8pm", ["02 20:00", "03 19:00"]),
        ("friday or saturday 8pm", ["02 20:00", "03 20:00"]),
        ("friday at 7:30pm or sunday", ["02 19:30", "04 19:30"]),
        ("friday 7pm or 9pm", ["02 19:00", "02 21:00"]),
        ("friday at 7 or 9", ["02 19:00", "02 21:00"]),
        ("7pm or 9pm saturday", ["03 19:00", "03 21:00"]),
        ("fri 8pm, sat 7pm, or sun 3pm", ["02 20:00", "03 19:00", "04 15:00"]),
        ("Friday, 9 Jan 8pm or 10 Jan", ["09 20:00", "10 20:00"]),
        ("9 or 10 jan 8pm", ["09 20:00", "10 20:00"]),
        ("9th, 10th or 11th jan 8pm", ["09 20:00", "10 20:00", "11 20:00"]),
        ("jan 9 or 10 8pm", ["09 20:00", "10 20:00"]),
        ("next friday or saturday 8pm", ["09 20:00", "10 20:00"]),
        ("saturday 10 or 11am", ["03 10:00", "03 11:00"]),
        ("friday or saturday at 8", ["02 20:00", "03 20:00"]),
        ("friday 8pm, saturday 7pm", ["02 20:00", "03 19:00"]),
        ("either tonight at 9pm or tomorrow", ["01 21:00", "02 21:00"]),
        ("friday 8pm or saturday 7pm Paris", ["02 19:00", "03 18:00"]),
    ],
)
async def test_each_time_takes_what_it_lacks_from_the_others(typed, times):
    parsed_times = await parse_alternatives(typed, THURSDAY, "UTC", 0)
    assert [
        f"{to_local_datetime(parsed_time.start, 'UTC'):%d %H:%M}" for parsed_time in parsed_times
    ] == times


async def test_all_repeat_if_one_does():
    parsed_times = await parse_alternatives("every friday or saturday 8pm", THURSDAY, "UTC", 0)
    assert [parsed_time.repeat for parsed_time in parsed_times] == [1, 1]


@pytest.mark.parametrize(
    ("typed", "code", "named_value"),
    [
        ("friday or saturday", ErrorCode.MISSING_TIME_OF_DAY, "fri"),
        ("friday 8pm or tomorrow 20:00", ErrorCode.TIME_CONFLICT, None),
        ("mon, tue, wed, thu, fri, sat or sun 8pm", ErrorCode.LIMIT_EXCEEDED, "6 times, not 7"),
        ("friday 8pm or whenever", ErrorCode.INCOMPLETE_TIME, "whenever"),
    ],
)
async def test_a_refusal_names_the_cause(typed, code, named_value):
    with pytest.raises(MatineeError, match=named_value) as raised:
        await parse_alternatives(typed, THURSDAY, "UTC", 0)
    assert raised.value.code is code
