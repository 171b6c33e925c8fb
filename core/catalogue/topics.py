"""Topic search and similarity. A topic is a person, country, series, company or theme."""

from base64 import urlsafe_b64encode
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import blake2b
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from core.catalogue.countries import FORMER_NAMES, find_domestic_films
from core.catalogue.facts import Arrays, FactTable, PackedStrings
from core.recommend.arrays import Floats, Ints
from core.recommend.fact_columns import LabelKind
from core.titles.tokenization import tokenize_text

_KEY_LENGTH = 6
"""Limited by the space in a button's id. About one name in 200,000 has a key collision."""

_PREFIX_BYTES = 4
"""The number of leading bytes of each word that are packed into an integer for fast search."""

_SIMILARITY_WEIGHTS = {LabelKind.SERIES: 3.0, LabelKind.DIRECTOR: 3.0, LabelKind.THEME: 1.0}
_DEFAULT_SIMILARITY_WEIGHT = 0.7
_MAX_RARE_TOPIC_FILMS = 30
"""The similarity weight of a topic with more films than this decays as 1 / sqrt(film count)."""


class Topic(NamedTuple):
    """All labels with one name. For example, Clint Eastwood is one topic as director and actor."""

    key: str
    """A hash of the normalized name, so it is the same in every catalogue."""
    name: str
    kind: LabelKind
    """The kind of the topic's most popular label."""
    popularity: float


@dataclass(frozen=True, slots=True)
class TopicIndex:
    """Topic arrays, with topic ids in descending order of popularity.

    The index is stored with the catalogue because normalizing every name is slow.
    """

    topic_by_label: Ints
    primary_labels: Ints
    popularity: Floats
    normalized_names: PackedStrings
    keys: NDArray[np.bytes_]
    key_order: Ints
    """The topic ids, sorted by key."""

    @classmethod
    def build(cls, facts: FactTable, effective_counts: Floats) -> Self:
        columns, names = facts.columns, facts.label_names
        weights = np.bincount(columns.labels, 1 + effective_counts[columns.label_rows], len(names))
        labels = np.argsort(-weights, kind="stable")
        topic_id_by_name: dict[str, int] = {}
        topic_by_label = np.empty(len(names), np.int32)
        topic_by_label[labels] = [
            topic_id_by_name.setdefault(_normalize_name(names[label]), len(topic_id_by_name))
            for label in labels.tolist()
        ]
        primary_labels = labels[np.unique(topic_by_label[labels], return_index=True)[1]]
        keys = np.array([*map(_compute_topic_key, topic_id_by_name)], f"S{_KEY_LENGTH}")
        return cls(
            topic_by_label,
            primary_labels.astype(np.int32),
            weights[primary_labels].astype(np.float32),
            PackedStrings.from_strings(f" {name}\n" for name in topic_id_by_name),
            keys,
            keys.argsort(kind="stable").astype(np.int32),
        )

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return self.normalized_names.to_arrays("topic_names") | {
            "topic_of_label": self.topic_by_label,
            "topic_labels": self.primary_labels,
            "topic_prominence": self.popularity,
            "topic_keys": self.keys,
            "topics_by_key": self.key_order,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(
            arrays["topic_of_label"],
            arrays["topic_labels"],
            arrays["topic_prominence"],
            PackedStrings.from_arrays(arrays, "topic_names"),
            arrays["topic_keys"],
            arrays["topics_by_key"],
        )


class TopicLookup:
    """Queries on a `TopicIndex`: topics by key, name or prefix, and the films of a topic."""

    def __init__(self, facts: FactTable, index: TopicIndex) -> None:
        self._facts, self.index = facts, index
        self._sorted_keys = index.keys[index.key_order]
        data = np.frombuffer(index.normalized_names.data + bytes(_PREFIX_BYTES + 1), np.uint8)
        self._word_starts = np.flatnonzero(data == ord(" ")).astype(np.int32) + 1
        prefixes = sliding_window_view(data, _PREFIX_BYTES)[self._word_starts]
        self._word_prefixes = prefixes.view(f"<u{_PREFIX_BYTES}").ravel()
        topics = index.topic_by_label[facts.columns.labels]
        self._rows = facts.columns.label_rows[topics.argsort()]
        self._row_bounds = np.append(0, np.bincount(topics, minlength=len(index.keys)).cumsum())
        self._domestic_rows: dict[int, Ints] = {}

    def get(self, key: str) -> Topic | None:
        topic_id = self._find_topic_id(key)
        return None if topic_id is None else self._get_topic(topic_id)

    def find_by_name(self, name: str) -> Topic | None:
        return self.get(_compute_topic_key(_normalize_name(name)))

    def search(self, text: str, limit: int) -> list[Topic]:
        """Return up to `limit` topics in whose name `text` matches from the start of a word.

        An exact match comes first, and the others follow in descending order of popularity.
        """
        normalized_name = _normalize_name(text)
        exact_topic_id = self._find_topic_id(_compute_topic_key(normalized_name))
        topic_ids = [
            *([] if exact_topic_id is None else [exact_topic_id]),
            *islice(self._iter_prefix_matches(normalized_name), limit),
        ]
        return [*map(self._get_topic, dict.fromkeys(topic_ids))][:limit]

    def find_rows(self, key: str) -> Ints:
        """Return the catalogue rows of the films with the topic `key`, possibly with duplicates.

        For a country, co-productions in which it had a minor part are left out.
        """
        if (topic_id := self._find_topic_id(key)) is None:
            return self._rows[:0]
        if self._get_topic(topic_id).kind is not LabelKind.COUNTRY:
            return self._get_topic_rows(topic_id)
        if topic_id not in self._domestic_rows:
            self._domestic_rows[topic_id] = self._find_domestic_rows(topic_id)
        return self._domestic_rows[topic_id]

    def get_rows_by_label(self, label: int) -> Ints:
        """Return the rows of all films with the topic that `label` belongs to."""
        return self._get_topic_rows(self.index.topic_by_label.item(label))

    def is_label_in_topic(self, label: int, key: str) -> bool:
        return bool(key) and self.index.topic_by_label.item(label) == self._find_topic_id(key)

    def compute_similarity(self, row: int) -> Floats:
        """Compute the topic similarity of every film to the film at `row`.

        Returns:
            Shape (films,). The sum over shared topics of
            `weight * sqrt(min(1, _MAX_RARE_TOPIC_FILMS / topic_film_count))`, where `weight`
            depends on the label kind. One shared rare theme gives 1.
        """
        similarity = np.zeros(len(self._facts.released), np.float32)
        for label in self._facts.get_labels_at(row).tolist():
            rows = self.get_rows_by_label(label)
            weight = _SIMILARITY_WEIGHTS.get(
                self._get_label_kind(label), _DEFAULT_SIMILARITY_WEIGHT
            )
            similarity[rows] += weight * min(1, _MAX_RARE_TOPIC_FILMS / len(rows)) ** 0.5
        return similarity

    def _find_domestic_rows(self, topic_id: int) -> Ints:
        former_names = FORMER_NAMES.get(self._get_topic(topic_id).name, ())
        topic_ids = {
            topic_id,
            *(
                self._find_topic_id(_compute_topic_key(_normalize_name(name)))
                for name in former_names
            ),
        }
        is_target = np.isin(self.index.topic_by_label, [n for n in topic_ids if n is not None])
        return np.flatnonzero(find_domestic_films(self._facts.columns, is_target))

    def _iter_prefix_matches(self, normalized_name: str) -> Iterator[int]:
        """Yield, once each, the ids of the topics that have `normalized_name` at a word start."""
        prefix, names, previous_id = normalized_name.encode(), self.index.normalized_names, -1
        leading_bytes = prefix[:_PREFIX_BYTES]
        is_match = self._word_prefixes & (256 ** len(leading_bytes) - 1) == int.from_bytes(
            leading_bytes, "little"
        )
        for start in self._word_starts[is_match].data:
            if names.data.startswith(prefix, start):
                topic_id = bisect_right(names.bounds.data, start) - 1
                if topic_id != previous_id:
                    yield (previous_id := topic_id)

    def _find_topic_id(self, key: str) -> int | None:
        encoded_key, keys = key.encode(), self._sorted_keys
        position = keys.searchsorted(np.array(encoded_key, keys.dtype))
        return (
            self.index.key_order.item(position)
            if position < len(keys) and keys[position] == encoded_key
            else None
        )

    def _get_topic_rows(self, topic_id: int) -> Ints:
        return self._rows[self._row_bounds[topic_id] : self._row_bounds[topic_id + 1]]

    def _get_label_kind(self, label: int) -> LabelKind:
        return LabelKind(self._facts.columns.label_kinds.item(label))

    def _get_topic(self, topic_id: int) -> Topic:
        label, key = self.index.primary_labels.item(topic_id), self.index.keys[topic_id].decode()
        name = self._facts.label_names[label]
        return Topic(key, name, self._get_label_kind(label), self.index.popularity.item(topic_id))


def _normalize_name(name: str) -> str:
    return " ".join(tokenize_text(name))


def _compute_topic_key(normalized_name: str) -> str:
    digest = blake2b(normalized_name.encode(), digest_size=_KEY_LENGTH).digest()
    return urlsafe_b64encode(digest)[:_KEY_LENGTH].decode()
