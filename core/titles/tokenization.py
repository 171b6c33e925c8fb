"""Tokenization of titles, with normalization of case, accents, punctuation and numerals."""

import re
import unicodedata

ENGLISH_ARTICLES = frozenset({"the", "a", "an"})
ARTICLES = ENGLISH_ARTICLES | {
    "le", "la", "les", "l", "un", "une", "el", "los", "las", "una", "il", "lo", "gli", "i", "o",
    "os", "as", "der", "die", "das", "ein", "eine", "de", "het", "een", "den", "det", "en", "ett",
}  # fmt: skip

_STOP_WORDS = ENGLISH_ARTICLES | {"and", "of", "in", "to", "with"}

# Characters that Unicode normalization (NFKD) does not decompose to ASCII.
_ASCII_REPLACEMENTS = {
    "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i",
    "’": "'", "‘": "'", "ʼ": "'", "`": "'",
}  # fmt: skip
_INITIALS = re.compile(r"(?<=\b[a-z])[.*/](?=[a-z]\b)")
_ELIDED = re.compile(r"\b([ld])'")
_INTRAWORD_PUNCTUATION = re.compile(r"'|(?<=[0-9]),(?=[0-9]{3})")
_AND = re.compile(r"&| \+ ")
_WORD = re.compile(r"[0-9]+(?:st|nd|rd|th|s)\b|[0-9]+|[^\x00-\x60\x7b-\x7f]+")

_UNITS = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen",
    "nineteen",
)  # fmt: skip
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_NUMBERS = (
    dict(zip(_UNITS, range(20), strict=True))
    | dict(zip(_TENS, range(20, 100, 10), strict=True))
    | {"hundred": 100, "thousand": 1000}
)
_ROMAN = {
    numeral: str(value)
    for value, numeral in enumerate(
        ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii", "xiii"), 1
    )
}
_SYNONYMS = {
    "first": "1st", "second": "2nd", "third": "3rd", "fourth": "4th", "fifth": "5th",
    "sixth": "6th", "seventh": "7th", "eighth": "8th", "ninth": "9th", "tenth": "10th",
    "eleventh": "11th", "twelfth": "12th", "thirteenth": "13th", "twentieth": "20th",
    "versus": "vs", "mister": "mr", "doctor": "dr", "saint": "st", "street": "st",
    "brothers": "bros",
}  # fmt: skip
_INSTALMENTS = frozenset({"part", "pt", "episode", "ep", "chapter", "volume", "vol"})
_NORMALIZABLE_WORDS = frozenset({"and", *_NUMBERS, *_ROMAN, *_SYNONYMS, *_INSTALMENTS})


def tokenize_text(text: str) -> list[str]:
    """Split `text` into lower-case words without accents or punctuation: `L'Été` to `l`, `ete`."""
    normalized_text = text.lower() if text.isascii() else _strip_accents(text)
    # Most titles have no punctuation, and skip these substitutions.
    if not normalized_text.replace(" ", "").isalnum():
        normalized_text = _INITIALS.sub("", _AND.sub(" and ", normalized_text))
        normalized_text = _INTRAWORD_PUNCTUATION.sub("", _ELIDED.sub(r"\1 ", normalized_text))
    # A title with only symbols or emoji uses those as its tokens.
    return _WORD.findall(normalized_text) or "".join(filter(str.isprintable, text)).split()


def normalize_words(words: list[str]) -> list[str]:
    """Return `words` with numbers and abbreviations in canonical form, and without `and`.

    `part ii` and `two` both give `2`.
    """
    if _NORMALIZABLE_WORDS.isdisjoint(words):
        return words
    canonical_words: list[str] = []
    pending_number = 0  # The value of the preceding number words, such as 20 after `twenty`.
    for position, word in enumerate(words):
        after_instalment = bool(canonical_words) and canonical_words[-1] in _INSTALMENTS
        if word in _NUMBERS:
            if combined_number := _combine_number_words(pending_number, _NUMBERS[word]):
                canonical_words.pop()
            pending_number = combined_number or _NUMBERS[word]
            word = str(pending_number)
        elif word == "and" and 0 < position < len(words) - 1:
            pending_number = pending_number if pending_number >= 100 else 0
            continue
        else:
            pending_number = 0
            is_title_start = ENGLISH_ARTICLES.issuperset(canonical_words)  # The X-Files
            is_numeral = word in _ROMAN and not is_title_start and (word != "i" or after_instalment)
            word = _ROMAN[word] if is_numeral else _SYNONYMS.get(word, word)
        if after_instalment and word.isdigit():
            canonical_words.pop()
        canonical_words.append(word)
    return canonical_words


def remove_stop_words(words: list[str]) -> list[str]:
    """Return the distinct `words` that are not stop words, in their original order."""
    return [word for word in dict.fromkeys(words) if word not in _STOP_WORDS]


def strip_article(words: list[str], articles: frozenset[str] = ENGLISH_ARTICLES) -> list[str]:
    return words[1:] if len(words) > 1 and words[0] in articles else words


def _combine_number_words(pending_number: int, value: int) -> int:
    """Combine two consecutive number words: `pending_number` 20 and `value` 1 give 21.

    Return 0 if `value` starts a new number.
    """
    if value >= 100:
        return pending_number * value if pending_number < value else 0
    unit = 10 if value < 10 else 100
    return pending_number + value if pending_number >= 20 and pending_number % unit == 0 else 0


def _strip_accents(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.replace("´", "'").replace("™", "")).casefold()
    return "".join(map(_normalize_character, letters))


def _normalize_character(character: str) -> str:
    if character in _ASCII_REPLACEMENTS or character.isascii():
        return _ASCII_REPLACEMENTS.get(character, character)
    category = unicodedata.category(character)
    # Remove only European accents and invisible marks. In other scripts a mark changes the word.
    if "\u0300" <= character <= "\u036f" or "\ufe00" <= character <= "\ufe0f" or category == "Cf":
        return ""
    if "\u4e00" <= character <= "\u9fff":
        return f" {character} "  # Chinese characters are written without spaces between words.
    return character if category[0] in "LMN" else " "
