"""Fuzzy (typo-tolerant) prefix search in a `TitleIndex`.

Distances are optimal string alignment (OSA) edit distances. One edit is the insertion, deletion or
substitution of a letter, or the transposition of two adjacent letters.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from core.recommend.arrays import Floats, Ints
from core.titles.index import PREFIX_BYTES, TITLE, FullTitles, TitleIndex

MIN_KEY_LENGTH = 4
"""A shorter key is within one edit of too many titles."""

_MIN_TWO_EDIT_LENGTH = 9
_LETTERS_PER_EDIT = 3
_MAX_EDIT_DISTANCE = 3
_MAX_CANDIDATES = 60
_BOUNDARY_PRIORITY = 2  # In log popularity, per boundary level from INSIDE to TITLE.
_LETTERS = b"abcdefghijklmnopqrstuvwxyz"


class FuzzyMatches(NamedTuple):
    entries: Ints
    end_boundaries: Ints
    """The boundary type at which each matched phrase ends."""
    edit_distances: Ints


def find_fuzzy_phrases(index: TitleIndex, key: bytes, log_popularity: Floats) -> FuzzyMatches:
    """Return the phrases within one edit of `key`, or within two edits of a long `key`.

    At most one edit may be in the first `PREFIX_BYTES - 1` bytes. An entry can occur several
    times, with phrases of different lengths. If more than `_MAX_CANDIDATES` entries qualify, those
    with the highest `log_popularity` (shape (films,)) and the best boundaries are kept.
    """
    entries = _find_similar_prefixes(index, key)
    if len(entries) > _MAX_CANDIDATES:
        priority = log_popularity[
            index.rows[entries]
        ] + _BOUNDARY_PRIORITY * index.start_boundaries[entries].clip(max=TITLE)
        # Among titles with the same prefix, prefer those in which a word ends near the key's end.
        ends = index.start_offsets[entries] + len(key) + np.arange(-1, 2)[:, None]
        priority += _BOUNDARY_PRIORITY * index.end_boundaries.take(ends, mode="clip").max(axis=0)
        entries = entries[np.argpartition(-priority, _MAX_CANDIDATES)[:_MAX_CANDIDATES]]
    max_distance = 2 if len(key) >= _MIN_TWO_EDIT_LENGTH else 1
    lengths = range(len(key) - max_distance, len(key) + max_distance + 1)
    starts, text = index.start_offsets[entries], index.text
    phrases = [text[offset : offset + length] for offset in starts.tolist() for length in lengths]
    edit_distances = process.cdist([key], phrases, scorer=OSA.distance, score_cutoff=max_distance)
    edit_distances = edit_distances.reshape(len(entries), len(lengths))
    match_indexes, length = np.nonzero(edit_distances <= max_distance)
    end_boundaries = index.end_boundaries.take(
        starts[match_indexes] + lengths.start + length, mode="clip"
    )
    return FuzzyMatches(
        entries[match_indexes],
        end_boundaries,
        edit_distances[match_indexes, length].astype(np.int8),
    )


def find_fuzzy_titles(key: bytes, titles: FullTitles) -> FuzzyMatches:
    """Return the `titles` within up to three edits of `key`, at any position in the title."""
    max_distance = min((len(key) - 1) // _LETTERS_PER_EDIT, _MAX_EDIT_DISTANCE)
    first, last = titles.lengths.searchsorted(
        [len(key) - max_distance, len(key) + max_distance + 1]
    )
    edit_distances = process.cdist(
        [key], titles.keys[first:last], scorer=OSA.distance, score_cutoff=max_distance
    )[0]
    match_indexes = np.flatnonzero(edit_distances <= max_distance)
    return FuzzyMatches(
        titles.entries[first + match_indexes],
        np.full(len(match_indexes), TITLE),
        edit_distances[match_indexes],
    )


def _find_similar_prefixes(index: TitleIndex, key: bytes) -> Ints:
    """Return the entries whose prefix is within one edit of the prefix of `key`."""
    key_prefix = key[: PREFIX_BYTES - 1]
    alphabet = np.frombuffer(key_prefix + _LETTERS + b"\0\xff", np.uint8)
    bounds: Ints = alphabet.take(_build_edit_patterns(len(key_prefix))).view("<u8")[..., 0]
    lower_bounds, upper_bounds = bounds[0], bounds[1]
    range_starts = index.prefixes.searchsorted(lower_bounds)
    # Most edited prefixes match no entry, so the search for their upper bound is skipped.
    has_entries = index.prefixes.take(range_starts, mode="clip") <= upper_bounds
    range_starts = range_starts[has_entries]
    range_sizes = index.prefixes.searchsorted(upper_bounds[has_entries], "right") - range_starts
    entries = (range_starts - range_sizes.cumsum() + range_sizes).repeat(range_sizes)
    unique_entries: Ints = np.unique(entries + np.arange(len(entries)))
    return unique_entries


@cache
def _build_edit_patterns(key_length: int) -> Ints:
    """Return every single edit of a key of `key_length` bytes, as indexes into an alphabet.

    The alphabet is the key's bytes, `_LETTERS`, 0x00 and 0xff, in that order.

    Returns:
        Shape (2, patterns, PREFIX_BYTES). The patterns are padded with 0x00 in `[0]` and with 0xff
        in `[1]`, which gives the lower and upper bound of the prefixes that start with them. The
        bytes are reversed, so that they can be viewed as a little-endian integer.
    """
    key, letters = list(range(key_length)), range(key_length, key_length + len(_LETTERS))
    patterns = [key[:-1]]  # This prefix covers every edit of the last letter.
    for position in range(key_length - 1):
        before, after = key[:position], key[position + 1 :]
        patterns += [before + after, [*before, position + 1, position, *after[1:]]]
        patterns += [[*before, letter, *after] for letter in letters]
        patterns += [[*before, letter, position, *after] for letter in letters]
    return np.array(
        [
            [[padding] * (PREFIX_BYTES - len(pattern)) + pattern[::-1] for pattern in patterns]
            for padding in (letters.stop, letters.stop + 1)
        ]
    )
