"""Storage of datasets (a catalogue and its community model) in the catalogue directory.

A dataset is one `.npz` file, so a rename replaces it atomically and readers need no lock. The
starter is fitted on first use and cached in the same directory.
"""

import logging
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from core.atomic_write import replace_atomically
from core.catalogue.catalogue import FORMAT as CATALOGUE_FORMAT
from core.catalogue.catalogue import Catalogue
from core.catalogue.starter import FILM_TABLE, STARTER
from core.recommend.arrays import Floats
from core.recommend.community import FORMAT as COMMUNITY_FORMAT
from core.recommend.community import CommunityModel
lazy from core.datasets.fitting import fit_source

log = logging.getLogger(__name__)

FULL_FILE_NAME = "full.npz"
STARTER_FILE_NAME = "starter.npz"
STARTER_NAME = "MovieLens starter"
STARTER_KEY = "starter"

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, slots=True)
class Dataset:
    catalogue: Catalogue
    community: CommunityModel
    name: str
    """The display name."""
    key: str
    """A cache key that changes with each install."""

    @property
    def is_starter(self) -> bool:
        """Whether this is the starter, with or without fetched facts."""
        return self.name == STARTER_NAME


class RefitInputs(NamedTuple):
    """Data stored with a dataset so that adding facts needs no download and no new fit."""

    source_zip: bytes
    """A zip in MovieLens's layout, without the ratings."""
    community: CommunityModel
    """The model of the rated films only."""
    means: Floats
    """The mean rating of each film of `community`, in stars."""


class UnusableDatasetError(Exception):
    """A stored dataset is corrupt or has another format version. The message gives the reason."""


def load_installed_dataset(catalogue_dir: Path) -> Dataset:
    """Return the full dataset if one is installed and usable, and otherwise the starter."""
    try:
        if dataset := load_full_dataset(catalogue_dir):
            return dataset
    except UnusableDatasetError as error:
        log.warning(
            "The full catalogue %s, so the starter is used until it is replaced. "
            "With MATINEE_AUTO_CATALOG=false, run `matinee catalog update` to do that.",
            error,
        )
    return _load_starter(catalogue_dir)


def load_full_dataset(catalogue_dir: Path) -> Dataset | None:
    """Return the full dataset, or None if none is installed.

    Raise `UnusableDatasetError` if its file is corrupt or has another format version.
    """
    try:
        return _read_dataset(catalogue_dir / FULL_FILE_NAME, _get_format_version())
    except FileNotFoundError:
        return None


def load_refit_inputs(catalogue_dir: Path) -> RefitInputs:
    """Return the full dataset's refit inputs. Raise `UnusableDatasetError` if it has none."""
    with _open_archive(catalogue_dir / FULL_FILE_NAME, _get_format_version()) as (archive, _):
        community = CommunityModel.from_arrays(_extract_section(archive, "rated/"))
        return RefitInputs(archive["source"].tobytes(), community, archive["rated_means"])


def get_installed_key(catalogue_dir: Path) -> str:
    """Return the installed dataset's `key` without reading or validating its file."""
    try:
        return _compute_file_key((catalogue_dir / FULL_FILE_NAME).stat())
    except OSError:
        return STARTER_KEY


def fit_dataset(source: Path) -> Dataset:
    """Fit `source`, a directory or zip file in MovieLens's layout, without storing the result."""
    return Dataset(*fit_source(source), name=source.name, key=str(source))


def install_dataset(
    catalogue_dir: Path,
    catalogue: Catalogue,
    community: CommunityModel,
    name: str,
    refit_inputs: RefitInputs | None = None,
) -> None:
    """Atomically replace the full dataset. The caller must hold the install lock."""
    _write_dataset(
        catalogue_dir / FULL_FILE_NAME,
        _get_format_version(),
        catalogue,
        community,
        name,
        refit_inputs,
    )


def _load_starter(catalogue_dir: Path) -> Dataset:
    """Return the cached starter; fit and cache it if the cache is missing or stale."""
    path = catalogue_dir / STARTER_FILE_NAME
    checksum = zlib.crc32(STARTER.read_bytes() + FILM_TABLE.read_bytes())
    format_version = f"{_get_format_version()} {checksum}"  # New data invalidates the cache.
    dataset = None
    try:
        catalogue_dir.mkdir(parents=True, exist_ok=True)
        # If two processes start at once, one fits and the other waits for the lock.
        with FileLock(path.with_suffix(".lock")):
            dataset = _read_starter(path, format_version)
            if dataset is None:
                dataset = _fit_starter()
                _write_dataset(
                    path, format_version, dataset.catalogue, dataset.community, STARTER_NAME
                )
    except OSError as error:
        log.warning("The starter's fit cannot be kept in %s: %s.", catalogue_dir, error.strerror)
    return replace(dataset or _fit_starter(), key=STARTER_KEY)


def _fit_starter() -> Dataset:
    return Dataset(*fit_source(STARTER, with_film_table=True), name=STARTER_NAME, key=STARTER_KEY)


def _read_starter(path: Path, format_version: str) -> Dataset | None:
    try:
        return _read_dataset(path, format_version)
    except FileNotFoundError:
        log.info("Fitting the starter, which is needed only once.")
    except UnusableDatasetError as error:
        log.warning("The starter's fit %s, so it is made again.", error)
    return None


def _get_format_version() -> str:
    """Return the format version that a stored dataset must have to be loaded."""
    return f"{CATALOGUE_FORMAT}.{COMMUNITY_FORMAT}"


def _compute_file_key(stat: os.stat_result) -> str:
    return f"{stat.st_ino:x}-{stat.st_mtime_ns:x}"


def _read_dataset(path: Path, format_version: str) -> Dataset:
    with _open_archive(path, format_version) as (archive, key):
        return Dataset(
            Catalogue.from_arrays(_extract_section(archive, "catalogue/")),
            CommunityModel.from_arrays(_extract_section(archive, "community/")),
            name=str(archive["name"]),
            key=key,
        )


@contextmanager
def _open_archive(path: Path, format_version: str) -> Iterator[tuple[Arrays, str]]:
    """Yield the file's lazily loaded arrays and its cache key."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if str(archive["stamp"]) != format_version:
                raise UnusableDatasetError("was made by another version of Matinee")
            yield archive, _compute_file_key(os.fstat(file.fileno()))
    except FileNotFoundError, UnusableDatasetError:
        raise
    except Exception as error:  # Corruption can fail in any parser, or in zipfile's CRC check.
        raise UnusableDatasetError(f"cannot be read ({error})") from error


def _extract_section(archive: Arrays, prefix: str) -> dict[str, NDArray[Any]]:
    return {name.removeprefix(prefix): archive[name] for name in archive if name.startswith(prefix)}


def _write_dataset(
    path: Path,
    format_version: str,
    catalogue: Catalogue,
    community: CommunityModel,
    name: str,
    refit_inputs: RefitInputs | None = None,
) -> None:
    arrays = {f"catalogue/{key}": array for key, array in catalogue.to_arrays().items()}
    arrays |= {f"community/{key}": array for key, array in community.to_arrays().items()}
    if refit_inputs:
        source, rated_community, means = refit_inputs
        arrays |= {f"rated/{key}": array for key, array in rated_community.to_arrays().items()}
        arrays |= {"source": np.frombuffer(source, np.uint8), "rated_means": means}
    with replace_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(file, allow_pickle=False, stamp=format_version, name=name, **arrays)
