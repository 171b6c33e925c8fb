import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core.datasets import fitting, store
from core.datasets.store import (
    fit_dataset,
    get_installed_key,
    install_dataset,
    load_installed_dataset,
)
from tests.support.servers.movielens_sources import FILMS, write_source


@pytest.fixture(autouse=True)
def fits(tmp_path, monkeypatch):
    """Patch in a starter of two films, and return a list that records each fitted path."""
    monkeypatch.setattr(store, "STARTER", write_source(tmp_path / "starter.zip", FILMS[:2]))
    fitted_paths = []

    def fit_without_film_table(path, **_):
        fitted_paths.append(path)
        return fitting.fit_source(path)

    monkeypatch.setattr(store, "fit_source", fit_without_film_table)
    return fitted_paths


@pytest.fixture
def catalogue_directory(tmp_path):
    return tmp_path / "data" / "catalogue"


@pytest.fixture
def full(tmp_path, catalogue_directory):
    dataset = fit_dataset(write_source(tmp_path / "full.zip"))
    catalogue_directory.mkdir(parents=True)
    install_dataset(catalogue_directory, dataset.catalogue, dataset.community, "full")
    return dataset


def are_arrays_equal(first, second):
    first, second = first.to_arrays(), second.to_arrays()
    return first.keys() == second.keys() and all(
        np.array_equal(first[k], second[k], equal_nan=first[k].dtype.kind in "fM") for k in first
    )


def test_the_starter_is_fitted_once_however_many_start(catalogue_directory, fits):
    with ThreadPoolExecutor() as pool:
        loaded = list(pool.map(load_installed_dataset, [catalogue_directory] * 4))
    loaded.append(load_installed_dataset(catalogue_directory))

    assert len(fits) == 1
    assert all(
        are_arrays_equal(loaded_dataset.community, loaded[0].community) for loaded_dataset in loaded
    )
    assert {(loaded_dataset.key, loaded_dataset.is_starter) for loaded_dataset in loaded} == {
        (get_installed_key(catalogue_directory), True)
    }


def test_an_installed_dataset_comes_back_unchanged(catalogue_directory, full):
    loaded = load_installed_dataset(catalogue_directory)
    assert (loaded.name, loaded.key, loaded.is_starter) == (
        "full",
        get_installed_key(catalogue_directory),
        False,
    )
    assert are_arrays_equal(loaded.catalogue, full.catalogue)
    assert are_arrays_equal(loaded.community, full.community)


def test_loading_needs_neither_pandas_nor_scipy(catalogue_directory, full):
    script = """
import pathlib, sys
from core.datasets.store import load_installed_dataset
dataset = load_installed_dataset(pathlib.Path(sys.argv[1]))
print(dataset.name, {"pandas", "scipy"} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", script, catalogue_directory], text=True)
    assert output == "full set()\n"


def test_a_damaged_starter_is_fitted_again(catalogue_directory, fits, caplog):
    load_installed_dataset(catalogue_directory)
    (catalogue_directory / "starter.npz").write_bytes(b"")
    assert len(load_installed_dataset(catalogue_directory).catalogue) == 2
    load_installed_dataset(catalogue_directory)
    assert len(fits) == 2
    assert "cannot be read" in caplog.text


def test_other_starter_data_is_fitted_again(catalogue_directory):
    load_installed_dataset(catalogue_directory)
    write_source(store.STARTER, FILMS[:3])
    assert len(load_installed_dataset(catalogue_directory).catalogue) == 3


def test_another_film_table_is_fitted_again(catalogue_directory, fits, tmp_path, monkeypatch):
    load_installed_dataset(catalogue_directory)
    (tmp_path / "films.tsv").write_text("title\tyear\n")
    monkeypatch.setattr(store, "FILM_TABLE", tmp_path / "films.tsv")
    load_installed_dataset(catalogue_directory)
    assert len(fits) == 2


@pytest.mark.parametrize("constant", ["CATALOGUE_FORMAT", "COMMUNITY_FORMAT"])
def test_another_format_gives_the_starter(catalogue_directory, full, constant, monkeypatch, caplog):
    monkeypatch.setattr(store, constant, 0)
    assert load_installed_dataset(catalogue_directory).is_starter
    assert "another version of Matinee" in caplog.text


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(where=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_damage_is_harmless_or_gives_the_starter(catalogue_directory, full, where, cut):
    path = catalogue_directory / "full.npz"
    original_bytes = path.read_bytes()
    offset = int(where * len(original_bytes))
    path.write_bytes(
        original_bytes[:offset]
        + (b"" if cut else bytes([original_bytes[offset] ^ 0x55]) + original_bytes[offset + 1 :])
    )
    loaded = load_installed_dataset(catalogue_directory)
    path.write_bytes(original_bytes)
    assert loaded.is_starter or (
        are_arrays_equal(loaded.catalogue, full.catalogue)
        and are_arrays_equal(loaded.community, full.community)
    )


def test_a_pickle_is_never_loaded(catalogue_directory, full, caplog):
    np.savez(catalogue_directory / "full.npz", stamp=np.array([{}], object))
    assert load_installed_dataset(catalogue_directory).is_starter
    assert "allow_pickle" in caplog.text


def test_an_unwritable_directory_still_gives_the_starter(tmp_path, caplog):
    (tmp_path / "file").touch()
    assert len(load_installed_dataset(tmp_path / "file" / "catalogue").catalogue) == 2
    assert "cannot be kept" in caplog.text
