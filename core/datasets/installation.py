"""Build and install the full dataset from a source's films and ratings and the fetched facts."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd
from filelock import FileLock

from core.catalogue.catalogue import Catalogue
from core.catalogue.fact_rows import parse_numbers
from core.catalogue.starter import STARTER
from core.catalogue.tv_series import TvSeriesIndex
from core.datasets.fitting import (
    FittedRatings,
    ProgressCallback,
    assemble_dataset,
    fit_ratings,
    read_catalogue,
)
from core.datasets.store import (
    STARTER_NAME,
    RefitInputs,
    UnusableDatasetError,
    install_dataset,
    load_full_dataset,
    load_refit_inputs,
)
from core.errors import ErrorCode, MatineeError
from core.sources.movielens.reader import MovieLensSource
from core.sources.wikidata.page_store import PageStore

MIN_SHARED_FILM_COUNT = 1000
"""A source that shares this many (id, title) pairs with the starter is a MovieLens edition."""


def install_source(
    catalogue_dir: Path, source: Path, name: str, report_progress: ProgressCallback
) -> Catalogue:
    """Fit `source`, install it in `catalogue_dir` under `name`, and return its catalogue.

    The install lock is not held during the fit, so facts can be installed concurrently. If the
    facts have changed by the end of the fit, the catalogue is rebuilt under the lock.
    """
    report_progress("Reading", 0)
    store, movielens, is_starter = (
        PageStore(catalogue_dir),
        MovieLensSource(source),
        source == STARTER,
    )
    facts_version = store.get_version()
    catalogue = _build_catalogue(catalogue_dir, movielens, is_starter=is_starter)
    fitted_ratings = fit_ratings(movielens, catalogue, report_progress)
    # The starter needs no refit inputs: it fits in seconds, and a release may replace it.
    refit_inputs = (
        None if is_starter else RefitInputs(movielens.build_zip_without_ratings(), *fitted_ratings)
    )
    with _get_install_lock(catalogue_dir):
        if store.get_version() != facts_version:
            catalogue = _build_catalogue(catalogue_dir, movielens, is_starter=is_starter)
        return _assemble_and_install(catalogue_dir, catalogue, fitted_ratings, name, refit_inputs)


def install_facts(catalogue_dir: Path, report_progress: ProgressCallback) -> Catalogue:
    """Reinstall the current dataset with the fetched facts, and return its catalogue."""
    with _get_install_lock(catalogue_dir):
        if (name := _get_installed_name(catalogue_dir)) == STARTER_NAME:
            return install_source(catalogue_dir, STARTER, name, report_progress)
        return _rebuild_full_dataset(catalogue_dir, name)


def _get_install_lock(catalogue_dir: Path) -> FileLock:
    """Return the reentrant file lock that serializes the MovieLens and Wikidata installs."""
    return FileLock(catalogue_dir / "install.lock", is_singleton=True)


def _rebuild_full_dataset(catalogue_dir: Path, name: str) -> Catalogue:
    try:
        refit_inputs = load_refit_inputs(catalogue_dir)
    except UnusableDatasetError as error:
        raise MatineeError(
            f"The full catalogue {error}. Run `matinee catalog update`.",
            ErrorCode.CATALOGUE_UNUSABLE,
        ) from error
    source = catalogue_dir / "source.zip"
    try:
        source.write_bytes(refit_inputs.source_zip)
        catalogue = _build_catalogue(catalogue_dir, MovieLensSource(source), is_starter=False)
    finally:
        source.unlink(missing_ok=True)
    return _assemble_and_install(
        catalogue_dir,
        catalogue,
        FittedRatings(refit_inputs.community, refit_inputs.means),
        name,
        refit_inputs,
    )


def _get_installed_name(catalogue_dir: Path) -> str:
    with suppress(UnusableDatasetError):
        if dataset := load_full_dataset(catalogue_dir):
            return dataset.name
    return STARTER_NAME


def _assemble_and_install(
    catalogue_dir: Path,
    catalogue: Catalogue,
    fitted_ratings: FittedRatings,
    name: str,
    refit_inputs: RefitInputs | None,
) -> Catalogue:
    catalogue, community = assemble_dataset(catalogue, fitted_ratings)
    install_dataset(catalogue_dir, catalogue, community, name, refit_inputs)
    return catalogue


def _build_catalogue(
    catalogue_dir: Path, movielens: MovieLensSource, *, is_starter: bool
) -> Catalogue:
    fetched_facts = PageStore(catalogue_dir).read_facts()
    is_movielens = is_starter or _is_movielens_edition(movielens)
    catalogue = read_catalogue(movielens, [fetched_facts.films], with_film_table=is_movielens)
    return replace(catalogue, tv_series=_build_tv_series(fetched_facts.tv_series))


def _is_movielens_edition(movielens: MovieLensSource) -> bool:
    films = {(film.id, film.title) for film in movielens.read_films()[0]}
    if len(films) < MIN_SHARED_FILM_COUNT:
        return False
    starter_films = MovieLensSource(STARTER).read_films()[0]
    return sum((film.id, film.title) in films for film in starter_films) >= MIN_SHARED_FILM_COUNT


def _build_tv_series(rows: pd.DataFrame) -> TvSeriesIndex:
    dated_rows = rows.dropna(subset=["title", "year"])
    titles = [
        (title, int(year))
        for main_title, other_titles, year in zip(
            dated_rows["title"],
            dated_rows["other_titles"].fillna(""),
            dated_rows["year"],
            strict=True,
        )
        for title in (main_title, *other_titles.split("|"))
    ]
    return TvSeriesIndex.from_series(parse_numbers(rows["imdb_id"]).dropna().astype(int), titles)
