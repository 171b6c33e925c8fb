"""Film metadata other than title, year and genres, such as runtime, credits and release date."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from datetime import date
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from core.recommend.arrays import Ints
from core.recommend.fact_columns import FactColumns, LabelKind

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, slots=True)
class Facts:
    """The metadata of one film. An unknown value is None, or absent from `labels`."""

    minutes: int | None = None
    critics: int | None = None
    """The percentage of critics who liked it."""
    released: date | None = None
    letterboxd: str | None = None
    """The slug of the film's Letterboxd URL, such as `the-matrix`."""
    labels: Mapping[LabelKind, list[str]] = field(default_factory=dict)
    series_position: int | None = None
    """The film's 1-based position in its first listed series."""
    article: str | None = None
    """The title of the film's English Wikipedia article."""
    premise: str | None = None
    """A one-sentence summary from the starter's film table."""

    def get_label_names(self, kind: LabelKind) -> list[str]:
        return self.labels.get(kind, [])


@dataclass(frozen=True, slots=True)
class PackedStrings:
    """A memory-efficient list of strings: concatenated UTF-8 bytes and an array of offsets."""

    data: bytes
    bounds: Ints

    @classmethod
    def from_strings(cls, texts: Iterable[str]) -> Self:
        encoded = [text.encode() for text in texts]
        return cls(b"".join(encoded), np.cumsum([0, *map(len, encoded)], dtype=np.int32))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, position: int) -> str:
        return self.data[self.bounds.item(position) : self.bounds.item(position + 1)].decode()

    def find_index(self, text: str) -> int | None:
        """Return the index of the first string that equals `text`, or None."""
        encoded_text = text.encode()
        positions = np.flatnonzero(np.diff(self.bounds) == len(encoded_text))
        data_bytes = np.frombuffer(self.data, np.uint8)
        for offset, byte in enumerate(encoded_text):
            positions = positions[data_bytes[self.bounds[positions] + offset] == byte]
        return positions.item(0) if len(positions) else None

    def to_arrays(self, name: str) -> dict[str, NDArray[Any]]:
        return {name: np.frombuffer(self.data, np.uint8), f"{name}_bounds": self.bounds}

    @classmethod
    def from_arrays(cls, arrays: Arrays, name: str) -> Self:
        return cls(arrays[name].tobytes(), arrays[f"{name}_bounds"])


@dataclass(frozen=True, slots=True)
class FactTable:
    """The metadata of all films of a catalogue, indexed by catalogue row."""

    columns: FactColumns
    """The metadata arrays. The (film, label) pairs are sorted by row, then in source order."""
    label_names: PackedStrings
    released: NDArray[np.datetime64]
    """The release dates, with NaT where only the year is known."""
    letterboxd: PackedStrings
    series_positions: Ints
    """Each film's 1-based position in its series, or 0 if that is unknown."""
    articles: PackedStrings
    premises: PackedStrings
    wikidata_ids: Ints
    """The number of the Wikidata item that each film's facts came from, or 0."""

    @classmethod
    def create_empty(cls, film_count: int) -> Self:
        unknown_dates = np.full(film_count, "NaT", "datetime64[D]")
        empty_strings, zeros = (
            PackedStrings.from_strings([""] * film_count),
            np.zeros(film_count, np.int16),
        )
        return cls(
            FactColumns.create_empty(film_count),
            PackedStrings.from_strings([]),
            unknown_dates,
            empty_strings,
            zeros,
            empty_strings,
            empty_strings,
            np.zeros(film_count, np.int32),
        )

    def get_facts_at(self, row: int) -> Facts:
        columns, labels = self.columns, dict[LabelKind, list[str]]()
        for label in self.get_labels_at(row).tolist():
            kind = LabelKind(columns.label_kinds[label])
            labels.setdefault(kind, []).append(self.label_names[label])
        critics = columns.critics.item(row)
        return Facts(
            columns.minutes.item(row) or None,
            None if np.isnan(critics) else round(critics),
            self.released[row].item(),
            self.letterboxd[row] or None,
            labels,
            self.series_positions.item(row) or None,
            self.articles[row] or None,
            self.premises[row] or None,
        )

    def get_labels_at(self, row: int) -> Ints:
        rows = self.columns.label_rows
        start, stop = rows.searchsorted(np.array([row, row + 1], rows.dtype))
        return self.columns.labels[start:stop]

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays = {
            column_field.name: getattr(self.columns, column_field.name)
            for column_field in fields(FactColumns)
        }
        texts = self.label_names.to_arrays("label_names") | self.letterboxd.to_arrays("letterboxd")
        texts |= self.articles.to_arrays("articles") | self.premises.to_arrays("premises")
        arrays |= {"released": self.released, "series_positions": self.series_positions}
        return arrays | texts | {"wikidata_ids": self.wikidata_ids}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(
            FactColumns(*(arrays[column_field.name] for column_field in fields(FactColumns))),
            PackedStrings.from_arrays(arrays, "label_names"),
            arrays["released"],
            PackedStrings.from_arrays(arrays, "letterboxd"),
            arrays["series_positions"],
            PackedStrings.from_arrays(arrays, "articles"),
            PackedStrings.from_arrays(arrays, "premises"),
            arrays["wikidata_ids"],
        )
