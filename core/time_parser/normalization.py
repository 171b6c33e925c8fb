"""Normalization of time phrases, so that the parsers handle only one spelling of each term."""

import re

from dateutil.parser import parserinfo

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
WEEKDAY_PATTERN = rf"\b({'|'.join(WEEKDAYS)})\b"
ORDINAL_PATTERN = r"\b([1-9]|[12]\d|3[01])(?:st|nd|rd|th)\b"
MONTH_PATTERN = "|".join(name.lower() for names in parserinfo.MONTHS for name in names)

_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve"
_NUMERALS_BY_WORD = {
    **{word: str(number) for number, word in enumerate(_NUMBER_WORDS.split(), 1)},
    "first": "1st",
    "second": "2nd",
    "third": "3rd",
    "fourth": "4th",
    "fifth": "5th",
}
_REPLACEMENTS = {
    r"\b(?:tmrw?|tomm?orr?ow)\b": "tomorrow",
    r"(?<=\d{4}-\d\d-\d\d)t(?=\d\d?:)": " ",
    r"\btonite\b": "tonight",
    r"\b(?:12 ?)?(?:noon|midday)\b": "12pm",
    r"\b(?:12 ?)?midnight\b": "night 12am",
    r"(?<=[\dm])-?ish\b| o['\u2019]?clock|[!?.]+$": "",
    r"(?<=\d)[ -]thirty\b": ":30",
    r"\b(?:around|about|from|starting)\b": "at",
    r"\b(?:each|once an?|once every)\b": "every",
    r"\b(?:alternate|alternating)\b": "every other",
    r"\b(?:fortnightly|bi-?weekly)\b": "every 2 weeks",
    r"\b(?:a )?fortnight\b": "2 weeks",
    r"\b(week|month)ly\b": r"every \1",
    r"\bof (?:the (?=month\b)|every )": "every ",
    r"\b((?:mon|tues|wednes|thurs|fri|satur|sun)day)s\b": r"\1 every",
    r"\b(mon|tue|wed|thu|fri|sat|sun)(?:s|nes|r|rs|ur)?(?:day)?\b\.?": r"\1",
    rf"\b(?:a|1) week (?:on|at) (?={WEEKDAY_PATTERN})": "1 week ",
    rf"{WEEKDAY_PATTERN} (?:week|after next)\b": r"1 week \1",
    rf"{WEEKDAY_PATTERN},? in ((?:a|\d\d?) weeks?)\b": r"\2 \1",
}


def normalize_time_phrase(text: str) -> str:
    """Return `text`, which must be in lower case, with canonical numbers, weekdays and keywords."""
    # Only a spelt-out ordinal implies a monthly recurrence: "2nd friday" may also be a date.
    if not re.search(r"\b(?:every|each)\b", text):
        nth_pattern = (
            r"\b(?:first|second|third|fourth|fifth|last) (?=(?:mon|tue|wed|thu|fri|sat|sun))"
        )
        text = re.sub(
            rf"{nth_pattern}(?!\w+ (?:of|in) (?:{MONTH_PATTERN})\b)", r"monthly \g<0>", text
        )
    # Only a spelt-out number means minutes: "10 to 11" is a range of hours.
    text = re.sub(r"\b(five|ten) (?=to |till? )", r"\1 minutes ", text)
    text = re.sub(r"[a-z]+", lambda word: _NUMERALS_BY_WORD.get(word[0], word[0]), text)
    for pattern, replacement in _REPLACEMENTS.items():
        text = re.sub(pattern, replacement, text)
    return text
