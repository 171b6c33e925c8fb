"""The inputs of a batch run, and a ratings table whose films are matched to the catalogue."""

import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np

from core.batch.film_index import FilmIndex, IndexedFilm
from core.batch.local_catalogue import LocalCatalogue
from core.batch.predictors import BaselinePredictor, Predictor
from core.batch.taste_predictor import TastePredictor
from core.datasets.store import Dataset
from core.formats.rating_files import read_ratings
from core.formats.surveys.ratings_table import LabelIndex, RatingsTable
from core.formats.tabular.hints import ParseHints
from core.formats.tabular.workbook_reader import CORRUPT_ZIP_ERRORS
from core.recommend.arrays import Ints, RatingColumns
from core.recommend.methods import Method
from core.sources.movielens.reader import MovieLensSource

_MAX_REPORT_LINES = 50


@dataclass(frozen=True, slots=True)
class BatchInputs:
    ratings_path: Path
    load_dataset: Callable[[], Dataset | None]
    """Loads the dataset lazily: only for the taste method, and after the input has been read."""
    notify: Callable[[str], None]
    hints: ParseHints

    def read_table(self) -> RatingsTable:
        if self.ratings_path.is_dir() or not _has_movies_csv(self.ratings_path):
            return read_ratings(self.ratings_path, self.hints)
        with TemporaryDirectory() as directory:
            with Path(directory, "ratings.csv").open("wb") as file:
                MovieLensSource(self.ratings_path).copy_file("ratings.csv", file)
            return read_ratings(Path(directory), self.hints)

    def notify_list(
        self, heading: str, findings: Iterable[str], max_lines: int = _MAX_REPORT_LINES
    ) -> None:
        """Report up to `max_lines` of `findings` under `heading`. Do nothing if there are none."""
        lines = list(findings)
        if len(lines) > max_lines:
            lines[max_lines:] = [f"and {len(lines) - max_lines:,} more"]
        if lines:
            self.notify("\n  ".join([f"{heading}:", *lines]))


@dataclass(frozen=True, slots=True)
class MatchedTable:
    table: RatingsTable
    film_index: FilmIndex

    @classmethod
    def from_table(
        cls, table: RatingsTable, inputs: BatchInputs, methods: Sequence[Method]
    ) -> Self:
        has_local_catalogue = table.films_are_ids and _has_movies_csv(inputs.ratings_path)
        local_catalogue = LocalCatalogue.read(inputs.ratings_path) if has_local_catalogue else None
        dataset = inputs.load_dataset() if Method.TASTE in methods else None
        return cls(table, FilmIndex(table, local_catalogue, dataset))

    def build_predictor(self, method: Method, ratings: RatingColumns) -> Predictor:
        if method is Method.TASTE:
            return TastePredictor(ratings, self.film_index)
        return BaselinePredictor(method, ratings)

    def report_diagnostics(self, inputs: BatchInputs) -> None:
        """Report parsing assumptions and unmatched films, so that input errors are noticed."""
        members, films = self.table.members, self.table.films
        respellings = [*members.aliases.items(), *films.aliases.items()]
        unmatched_lines = [
            _format_unmatched_film(entry)
            for entry in self.film_index.entries
            if entry.unmatched_reason is not None
        ]
        for assumption in self.table.assumptions:
            inputs.notify(assumption)
        inputs.notify_list("Columns passed over", self.table.ignored_headings)
        inputs.notify_list(
            "Read as the same", [f"{variant} and {canonical}" for variant, canonical in respellings]
        )
        inputs.notify_list(
            "Members with no ratings", _list_unused_labels(members, self.table.ratings.raters)
        )
        inputs.notify_list(
            "Films with no ratings", _list_unused_labels(films, self.table.ratings.films)
        )
        inputs.notify_list(
            "Not matched to the catalogue, so known only from these ratings",
            unmatched_lines,
            # List every unmatched title, since the user can correct titles but not foreign ids.
            max_lines=_MAX_REPORT_LINES if self.table.films_are_ids else len(unmatched_lines),
        )


def _has_movies_csv(source: Path) -> bool:
    """Return whether `source` is a directory or zip with `movies.csv`. A workbook is a zip too."""
    if not source.is_file():
        return (source / "movies.csv").is_file()
    try:
        with zipfile.ZipFile(source) as archive:
            return any(PurePosixPath(name).name == "movies.csv" for name in archive.namelist())
    except (OSError, *CORRUPT_ZIP_ERRORS):
        return False


def _list_unused_labels(labels: LabelIndex, indices: Ints) -> Iterable[str]:
    return compress(labels.spellings, np.bincount(indices, minlength=len(labels)) == 0)


def _format_unmatched_film(entry: IndexedFilm) -> str:
    name = entry.label if entry.title in ("", entry.label) else f"{entry.label}, {entry.title}"
    return f"{name}: {entry.unmatched_reason}" if entry.unmatched_reason else name
