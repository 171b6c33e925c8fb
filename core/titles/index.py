"""A suffix array over titles, which finds any phrase with or without its spaces.

Each title is stored without spaces, in up to two spellings (`oceanseleven`, `oceans11`). There is
an entry for the start of each word. Entries are sorted by the text that follows, so those that
start with a given phrase form a contiguous range.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Final, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from core.recommend.arrays import Bools, Ints
from core.titles.parsing import split_title_parts
from core.titles.tokenization import ARTICLES, ENGLISH_ARTICLES, normalize_words, tokenize_text

Arrays = Mapping[str, NDArray[Any]]

# The boundary types at which a phrase starts or ends: inside a word, or at the edge of a word, a
# subtitle or the title. The last two are start boundaries after a foreign or an English article.
INSIDE: Final = 0
WORD: Final = 1
PART: Final = 2
TITLE: Final = 3
FOREIGN_ARTICLE: Final = 4
ARTICLE: Final = 5

PREFIX_BYTES: Final = 8
TERMINATOR: Final = b"\0"


def build_search_key(words: Iterable[str]) -> bytes:
    return "".join(words).encode()


class FullTitles(NamedTuple):
    """Search keys of whole titles, with and without their articles, sorted by length."""

    keys: list[bytes]
    lengths: Ints
    entries: Ints


@dataclass(frozen=True, slots=True)
class TitleIndex:
    """A suffix array with one entry for each word of each title spelling."""

    text: bytes
    """All spellings of all titles, each followed by `TERMINATOR`."""
    end_boundaries: Ints
    """For each offset in `text`, the boundary type of a phrase that ends just before it."""
    # The remaining arrays have shape (entries,).
    start_offsets: Ints
    start_boundaries: Ints
    rows: Ints
    """The catalogue row of the entry's film."""
    is_other_title: Bools
    prefixes: Ints
    """The entry's first `PREFIX_BYTES` bytes as an integer, for vectorized binary search."""

    @classmethod
    def build(cls, titles_by_row: Iterable[Sequence[str]]) -> Self:
        """Build the index from each film's titles, of which the first is the display title."""
        text, end_boundaries = bytearray(), bytearray([INSIDE])
        suffixes: list[bytes] = []
        entries: list[int] = []
        for row, titles in enumerate(titles_by_row):
            for position, title in enumerate(titles):
                for parts in _list_spellings(title):
                    key = b"".join(build_search_key(part) for part in parts) + TERMINATOR
                    title_start = len(text)
                    for word, start_boundary, end_boundary in _iter_word_boundaries(parts):
                        suffixes.append(key[len(text) - title_start :])
                        entries += (len(text), start_boundary, row, position)
                        text += word
                        end_boundaries += bytes(len(word) - 1)
                        end_boundaries.append(end_boundary)
                    text += TERMINATOR
                    end_boundaries.append(INSIDE)
        order = sorted(range(len(suffixes)), key=suffixes.__getitem__)
        table = np.array(entries, np.int32).reshape(-1, 4)[order]
        return cls(
            text=bytes(text),
            end_boundaries=np.array(end_boundaries, np.uint8),
            start_offsets=table[:, 0].copy(),
            start_boundaries=table[:, 1].astype(np.uint8),
            rows=table[:, 2].copy(),
            is_other_title=table[:, 3] > 0,
            prefixes=np.array(suffixes, f"S{PREFIX_BYTES}").view(">u8")[order].astype(np.uint64),
        )

    def find_prefix_range(self, key: bytes) -> slice:
        """Return the range of the entries whose text starts with `key`."""
        text, key_length = self.text, len(key)
        start_offsets, prefixes = self.start_offsets.data, self.prefixes.data
        prefix = key[:PREFIX_BYTES]
        first = bisect_left(prefixes, int.from_bytes(prefix.ljust(PREFIX_BYTES, b"\0")))
        last = bisect_right(prefixes, int.from_bytes(prefix.ljust(PREFIX_BYTES, b"\xff")), first)
        if key_length > PREFIX_BYTES and first < last:
            first = bisect_left(
                start_offsets,
                key,
                first,
                last,
                key=lambda offset: text[offset : offset + key_length],
            )
            last = bisect_right(
                start_offsets,
                key,
                first,
                last,
                key=lambda offset: text[offset : offset + key_length],
            )
        return slice(first, last)

    def select_rows(self, rows: Ints) -> Self:
        """Return a copy of the index with only the entries of the films at `rows`."""
        entries = np.flatnonzero(np.isin(self.rows, rows))
        return replace(
            self,
            start_offsets=self.start_offsets[entries],
            start_boundaries=self.start_boundaries[entries],
            rows=self.rows[entries],
            is_other_title=self.is_other_title[entries],
            prefixes=self.prefixes[entries],
        )

    def get_full_titles(self, rows: Ints) -> FullTitles:
        entries = np.flatnonzero(np.isin(self.rows, rows) & (self.start_boundaries >= TITLE))
        keys = [
            self.text[position : self.text.index(TERMINATOR, position)]
            for position in self.start_offsets[entries].tolist()
        ]
        lengths = np.array([len(key) for key in keys], np.int32)
        order = lengths.argsort(kind="stable")
        return FullTitles(
            [keys[position] for position in order.tolist()], lengths[order], entries[order]
        )

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return arrays | {"text": np.frombuffer(self.text, np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        columns = {field.name: arrays[field.name] for field in fields(cls)}
        return cls(text=columns.pop("text").tobytes(), **columns)


def _list_spellings(title: str) -> list[list[list[str]]]:
    """Return the words of each part of `title`: as written, then normalized if that differs."""
    plain_parts = list(filter(None, map(tokenize_text, split_title_parts(title))))
    # Whether a word is a numeral depends on the preceding words, so parts are normalized together.
    words: list[str] = []
    canonical_parts: list[list[str]] = []
    word_count = 0
    for part in plain_parts:
        words = words + part
        canonical_words = normalize_words(words)
        if len(canonical_words) > word_count:
            canonical_parts.append(canonical_words[word_count:])
        word_count = len(canonical_words)
    return [plain_parts] if canonical_parts == plain_parts else [plain_parts, canonical_parts]


def _iter_word_boundaries(parts: list[list[str]]) -> Iterator[tuple[bytes, int, int]]:
    """Yield each word of `parts` as bytes, with its start and end boundary types."""
    for part_index, words in enumerate(parts):
        start_boundary: int = PART if part_index else TITLE
        for position, word in enumerate(words[:-1]):
            yield word.encode(), start_boundary, WORD
            if position or word not in ARTICLES:
                start_boundary = WORD
            elif not part_index:
                start_boundary = ARTICLE if word in ENGLISH_ARTICLES else FOREIGN_ARTICLE
        yield words[-1].encode(), start_boundary, TITLE if part_index == len(parts) - 1 else PART
