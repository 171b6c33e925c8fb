"""Reading a directory or zip file in MovieLens's layout.

movies.csv and ratings.csv are required. links.csv, tags.csv, facts.csv and average_ratings.csv are
optional.
"""

import io
import lzma
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np
import pandas as pd

from core.catalogue.catalogue import Catalogue
from core.catalogue.fact_rows import FACT_COLUMNS, validate_facts
from core.catalogue.film import Film
from core.catalogue.links import format_imdb_id
from core.errors import ErrorCode, MatineeError
from core.genres import encode_genre_mask
from core.recommend.arrays import MAX_STARS, MIN_STARS, Ints, find_sorted_indices
from core.titles.parsing import parse_movielens_title

_CATALOGUE_FILES = ("movies.csv", "links.csv", "facts.csv", "tags.csv", "average_ratings.csv")
_CHUNK_ROWS = 1_000_000
_MAX_ID = 2**53  # Ids are parsed as floats, which represent integers exactly up to this value.


class MovieLensSource:
    """A directory or zip file with the CSV files at its root or in one subdirectory.

    All methods raise `MatineeError` for an unreadable or invalid file.
    """

    def __init__(self, source: Path) -> None:
        self._source = source
        with self._translate_errors(str(source)):
            self._paths = self._find_files()

    def read_catalogue(self) -> Catalogue:
        """Return a catalogue of the films, with all rating counts zero."""
        return Catalogue.from_films(*self.read_films())

    def read_films(self) -> tuple[list[Film], dict[int, list[str]]]:
        """Return the films in file order, and their alternative titles by film id."""
        movies = pd.concat(self._iter_chunks("movies.csv", ["movieId", "title", "genres"], str))
        ids = self._parse_ids("movies.csv", movies["movieId"])
        self._require_valid("movies.csv", movies["movieId"], ~ids.duplicated(), "is listed twice")
        titles = movies["title"].fillna("")
        self._require_valid("movies.csv", titles, titles.str.strip() != "", "is empty")
        genres = movies["genres"].fillna("")
        masks = {names: encode_genre_mask(names.split("|")) for names in genres.unique()}
        imdb_numbers, tmdb_ids = self._read_links()
        films, other_titles = [], {}
        for film_id, raw_title, names in zip(
            ids.tolist(), titles.tolist(), genres.tolist(), strict=True
        ):
            title, year, other_titles[film_id] = parse_movielens_title(raw_title)
            imdb_id = format_imdb_id(imdb_numbers[film_id]) if film_id in imdb_numbers else None
            films.append(Film(film_id, title, year, masks[names], imdb_id, tmdb_ids.get(film_id)))
        return films, other_titles

    def read_facts(self) -> pd.DataFrame:
        """Return the validated rows of facts.csv, or an empty table if the file is absent."""
        name, rows = "facts.csv", pd.DataFrame()
        if name in self._paths:
            rows = pd.concat(self._iter_chunks(name, ["title", "year"], str, optional=FACT_COLUMNS))
        return validate_facts(rows, partial(self._require_valid, name))

    def read_rating_summary(self) -> pd.DataFrame:
        """Return the `count` and `avg_rating` of a larger rating set, indexed by film id.

        The table is empty if average_ratings.csv is absent.
        """
        name, columns = "average_ratings.csv", ["count", "avg_rating"]
        if name not in self._paths:
            return pd.DataFrame(columns=columns, dtype=float)
        table = pd.concat(self._iter_chunks(name, ["movieId", *columns]))
        ids, counts = self._parse_ids(name, table["movieId"]), self._parse_ids(name, table["count"])
        self._require_valid(name, ids, ~ids.duplicated(), "is listed twice")
        means = self._parse_stars(name, table["avg_rating"])
        return pd.DataFrame({"count": counts, "avg_rating": means}).set_index(ids)

    def iter_tag_chunks(self) -> Iterator[pd.DataFrame]:
        """Yield chunks of tags.csv, if it exists, with the columns userId, movieId and tag."""
        if "tags.csv" in self._paths:
            for chunk in self._iter_chunks("tags.csv", ["userId", "movieId", "tag"], str):
                yield chunk.assign(movieId=self._parse_ids("tags.csv", chunk["movieId"]))

    def iter_rating_chunks(self) -> Iterator[pd.DataFrame]:
        """Yield chunks of ratings.csv in file order, with columns userId, movieId and rating."""
        for chunk in self._iter_chunks("ratings.csv", ["userId", "movieId", "rating"]):
            self._require_valid("ratings.csv", chunk["userId"], chunk["userId"].notna(), "is empty")
            stars = self._parse_stars("ratings.csv", chunk["rating"])
            yield chunk.assign(
                movieId=self._parse_ids("ratings.csv", chunk["movieId"]), rating=stars
            )

    def find_film_rows(self, film_ids: Ints, ratings: pd.DataFrame) -> Ints:
        """Return the index in the sorted `film_ids` of the film of each row of `ratings`."""
        ids = ratings["movieId"]
        rows = find_sorted_indices(ids.to_numpy(), film_ids)
        self._require_valid(
            "ratings.csv", ids, pd.Series(rows >= 0, ids.index), "is not in movies.csv"
        )
        return rows

    def build_zip_without_ratings(self) -> bytes:
        """Return a zip file with the same catalogue files and an empty ratings.csv."""
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("ratings.csv", "userId,movieId,rating\n")
            for name in filter(self._paths.__contains__, _CATALOGUE_FILES):
                with archive.open(name, "w") as target:
                    self.copy_file(name, target)
        return content.getvalue()

    def copy_file(self, name: str, target: IO[bytes]) -> None:
        """Copy the source's file `name` to `target` unchanged."""
        with self._translate_errors(f"{name} in {self._source}"), self._open(name) as file:
            shutil.copyfileobj(file, target)

    def _read_links(self) -> tuple[dict[int, int], dict[int, int]]:
        """Return two mappings from film id: to the IMDb number, and to the TMDB id."""
        if "links.csv" not in self._paths:
            return {}, {}
        links = pd.concat(self._iter_chunks("links.csv", ["movieId", "imdbId", "tmdbId"], str))
        ids = self._parse_ids("links.csv", links["movieId"])

        def map_ids_by_film(column: str) -> dict[int, int]:
            numbers = self._parse_ids("links.csv", links[column].dropna().str.removeprefix("tt"))
            return dict(zip(ids[numbers.index].tolist(), numbers.tolist(), strict=True))

        return map_ids_by_film("imdbId"), map_ids_by_film("tmdbId")

    def _iter_chunks(
        self,
        name: str,
        columns: list[str],
        dtype: type[str] | None = None,
        optional: Sequence[str] = (),
    ) -> Iterator[pd.DataFrame]:
        """Yield chunks of the non-empty rows of the file `name`, indexed by line number.

        A chunk has all `columns`, and those of `optional` that the file contains.
        """
        with self._translate_errors(f"{name} in {self._source}"), self._open(name) as file:
            for chunk in pd.read_csv(
                file,
                dtype=dtype,
                chunksize=_CHUNK_ROWS,
                low_memory=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
            ):
                headings = {heading.strip().casefold(): heading for heading in chunk.columns}
                if missing_columns := [
                    column for column in columns if column.casefold() not in headings
                ]:
                    raise MatineeError(
                        f"{name} in {self._source} has no column {missing_columns[0]}: "
                        f"its first line must name {','.join(columns)}, with commas between.",
                        ErrorCode.MISSING_COLUMN,
                    )
                if not isinstance(chunk.index, pd.RangeIndex):
                    raise pd.errors.ParserError("line 2 has more fields than the header")
                present_columns = [
                    name
                    for name in dict.fromkeys([*columns, *optional])
                    if name.casefold() in headings
                ]
                table = chunk[[headings[column.casefold()] for column in present_columns]]
                table = table.set_axis(present_columns, axis=1).set_axis(chunk.index + 2)
                yield table.dropna(how="all")

    def _parse_ids(self, name: str, cells: pd.Series) -> pd.Series:
        numbers = pd.to_numeric(cells, errors="coerce")
        is_valid_id = numbers.between(0, _MAX_ID) & (numbers == numbers.round())
        self._require_valid(name, cells, is_valid_id, "is not a whole number of 0 or more")
        return numbers.astype(np.int64)

    def _parse_stars(self, name: str, cells: pd.Series) -> pd.Series:
        stars = pd.to_numeric(cells, errors="coerce")
        error_text = f"is not a number from {MIN_STARS:g} to {MAX_STARS:g}"
        self._require_valid(name, cells, stars.between(MIN_STARS, MAX_STARS), error_text)
        return stars.astype(np.float32)

    def _require_valid(
        self, name: str, cells: pd.Series, is_valid: pd.Series, error_text: str
    ) -> None:
        if not is_valid.all():
            line, cell = cells.index[~is_valid][0], cells[~is_valid].iloc[0]
            value = "" if pd.isna(cell) else " ".join(str(cell).split())[:40]
            problem = f"{value} {error_text}" if value else "is empty"
            raise MatineeError(
                f"{name} in {self._source}, line {line}: {cells.name} {problem}.",
                ErrorCode.INVALID_CELL,
            )

    def _find_files(self) -> dict[str, PurePosixPath]:
        if self._source.is_dir():
            csv_paths = [*self._source.glob("*.csv"), *self._source.glob("*/*.csv")]
            names = [path.relative_to(self._source).as_posix() for path in csv_paths]
        else:
            with zipfile.ZipFile(self._source) as archive:
                names = archive.namelist()
        paths = [PurePosixPath(name) for name in names]
        candidate_directories = [
            path.parent for path in paths if path.name == "movies.csv" and len(path.parts) <= 2
        ]
        if not candidate_directories:
            raise MatineeError(f"{self._source} has no movies.csv.", ErrorCode.UNKNOWN_FILE_FORMAT)
        root_directory = min(candidate_directories, key=lambda directory: len(directory.parts))
        if root_directory.parts and len(candidate_directories) > 1:
            raise MatineeError(
                f"{self._source} has a movies.csv in several directories: name one.",
                ErrorCode.AMBIGUOUS_LAYOUT,
            )
        files = {path.name: path for path in paths if path.parent == root_directory}
        if "ratings.csv" not in files:
            raise MatineeError(f"{self._source} has no ratings.csv.", ErrorCode.UNKNOWN_FILE_FORMAT)
        return files

    @contextmanager
    def _open(self, name: str) -> Iterator[IO[bytes]]:
        if self._source.is_dir():
            with (self._source / self._paths[name]).open("rb") as file:
                yield file
        else:
            with (
                zipfile.ZipFile(self._source) as archive,
                archive.open(str(self._paths[name])) as file,
            ):
                yield file

    @staticmethod
    @contextmanager
    def _translate_errors(source_name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise MatineeError(
                f"Cannot read {source_name}: {error.strerror or error}.",
                ErrorCode.FILE_ACCESS_FAILED,
            ) from error
        except UnicodeDecodeError as error:
            raise MatineeError(
                f"{source_name} is not UTF-8 text: save it as CSV UTF-8.", ErrorCode.FILE_UNREADABLE
            ) from error
        except pd.errors.EmptyDataError as error:
            raise MatineeError(
                f"{source_name} does not start with a header line.", ErrorCode.MISSING_COLUMN
            ) from error
        except pd.errors.ParserError as error:
            detail = " ".join(str(error).rpartition("C error: ")[2].split())
            raise MatineeError(
                f"{source_name} is not valid CSV: {detail}.", ErrorCode.FILE_UNREADABLE
            ) from error
        # zipfile raises RuntimeError for an encrypted file or an unsupported compression method.
        except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError) as error:
            raise MatineeError(
                f"Cannot unzip {source_name}: {error}.", ErrorCode.FILE_UNREADABLE
            ) from error
