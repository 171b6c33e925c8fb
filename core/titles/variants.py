"""Detection of title variants: subtitles, reordered or added words, and misspellings."""

import re
from collections import Counter, defaultdict

from rapidfuzz.distance import OSA

from core.titles.index import TitleIndex
from core.titles.parsing import MAX_TITLE_LENGTH, split_title_parts
from core.titles.tokenization import normalize_words, remove_stop_words, tokenize_text

MAX_ADDED_WORDS = 2
_MIN_SHARED_WORDS = 3
_LETTERS_PER_EDIT = 10
_MAX_EDIT_DISTANCE = 2
_NUMBERS = re.compile(rb"\d+")


def list_identifying_parts(title: str) -> list[str]:
    """Return the parts of `title` that can identify the film on their own.

    These are the main title (`Zathura` in `Zathura: A Space Adventure`) and each subtitle of more
    than one word. The list is empty if there is no subtitle, or if one is a sequel number.
    """
    main_title, *subtitles = split_title_parts(title)
    words = [normalize_words(tokenize_text(part)) for part in subtitles]
    if not subtitles or any(part and part[0].isdigit() and part[0] != "1" for part in words):
        return []  # `Part 2` is another film.
    return [
        main_title,
        *(part for part, part_words in zip(subtitles, words, strict=True) if len(part_words) > 1),
    ]


def are_title_variants(first: str, second: str) -> bool:
    """Return True if one title is the other with a subtitle, or with up to two more words."""
    shorter, longer = sorted((first, second), key=len)
    if _is_middle_part_omitted(shorter, longer):
        return True
    shorter_words, longer_words = extract_title_words(shorter), extract_title_words(longer)
    if [*filter(str.isdigit, shorter_words)] != [*filter(str.isdigit, longer_words)]:
        return False
    if tokenize_text(shorter) in map(tokenize_text, list_identifying_parts(longer)):
        return True
    # A word added at the end usually makes the title of another film.
    return (
        bool(shorter_words)
        and are_word_variants(shorter_words, longer_words)
        and longer_words[-1] in shorter_words
    )


def _is_middle_part_omitted(shorter: str, longer: str) -> bool:
    """Return True for `Series: Subtitle` and `Series: Episode IX - Subtitle`."""
    shorter_parts, longer_parts = (
        [*map(tokenize_text, split_title_parts(title))] for title in (shorter, longer)
    )
    return len(longer_parts) > len(shorter_parts) and shorter_parts == [
        longer_parts[0],
        longer_parts[-1],
    ]


def are_word_variants(first: list[str], second: list[str]) -> bool:
    """Return True if the word lists differ only in order, or by up to `MAX_ADDED_WORDS` words."""
    shorter, longer = sorted((first, second), key=len)
    added_words = set(longer) - set(shorter)
    if not set(shorter) <= set(longer):
        return False
    is_sequel = longer[-1] in added_words and longer[-1].isdigit() and longer[-1] != "1"
    is_distinctive = not added_words or len(shorter) >= _MIN_SHARED_WORDS
    return is_distinctive and len(added_words) <= MAX_ADDED_WORDS and not is_sequel


class VariantIndex:
    """An index for finding title variants among a few films, such as those of one year."""

    def __init__(self, index: TitleIndex) -> None:
        self._index = index
        self._titles_by_suffix = defaultdict[tuple[bytes, int], list[tuple[bytes, int]]](list)
        titles = index.get_full_titles(index.rows)
        for key, row in zip(titles.keys, index.rows[titles.entries].tolist(), strict=True):
            self._titles_by_suffix[key[-2:], len(key)].append((key, row))

    def find_spelling_variants(self, key: bytes) -> list[int]:
        """Return the rows whose title differs from `key` by a typo or in transliteration.

        The numbers and the last two bytes must be equal, because they distinguish Part 1 from
        Part 2, Him from Her, and singular from plural.
        """
        if not (max_distance := min(len(key) // _LETTERS_PER_EDIT, _MAX_EDIT_DISTANCE)):
            return []
        return [
            row
            for length in range(len(key) - max_distance, len(key) + max_distance + 1)
            for other, row in self._titles_by_suffix.get((key[-2:], length), ())
            if OSA.distance(key, other) <= max_distance
            and _NUMBERS.findall(other) == _NUMBERS.findall(key)
        ]

    def find_rows_sharing_words(self, words: list[str]) -> list[int]:
        """Return the rows whose title has enough of `words` to be a variant of that title."""
        if len(words) < 2:
            return []
        index = self._index
        min_shared_count = max(len(words) - MAX_ADDED_WORDS, min(len(words), _MIN_SHARED_WORDS))
        shared_counts = Counter[int]()
        for processed_count, word in enumerate(words, start=1):
            shared_counts.update(set(index.rows[index.find_prefix_range(word.encode())].tolist()))
            if (
                max(shared_counts.values(), default=0) + len(words) - processed_count
                < min_shared_count
            ):
                break  # No row can reach `min_shared_count` with the remaining words.
        return [row for row, count in shared_counts.items() if count >= min_shared_count]


def extract_title_words(title: str) -> list[str]:
    """Return the distinct normalized words of `title`, without stop words."""
    return remove_stop_words(normalize_words(tokenize_text(title[:MAX_TITLE_LENGTH])))
