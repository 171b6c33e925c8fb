import numpy as np
import pytest

from core.catalogue.catalogue import Catalogue
from core.catalogue.film import Film
from core.catalogue.starter import STARTER
from core.sources.movielens.reader import MovieLensSource
from core.titles.parsing import parse_movielens_title


@pytest.fixture(scope="session")
def starter(dataset):
    """Return a catalogue of the starter's rated films only, so it lacks films after 2018."""
    full_catalogue = dataset.catalogue
    rated_rows = np.flatnonzero(dataset.community.rating_counts)
    catalogue = Catalogue.from_films(
        map(full_catalogue.get_film_at, rated_rows), MovieLensSource(STARTER).read_films()[1]
    )
    return catalogue.replace_popularity(
        dataset.community.rating_counts[rated_rows], full_catalogue.means[rated_rows]
    )


@pytest.fixture(scope="session")
def full(reference):
    """Return the catalogue of MovieLens 2023, with each film's rating count."""
    from tests.support.evaluation.search_quality import load_full_corpus

    return load_full_corpus(reference / "data" / "movielens" / "ml-latest-2023").catalogue


@pytest.fixture(scope="session")
def catalogue_of():
    """Return a function that builds a catalogue from (MovieLens title, rating count) pairs.

    Film ids start at 1.
    """

    def make(*titles_and_counts):
        films, other_titles = [], {}
        for film_id, (raw, _) in enumerate(titles_and_counts, 1):
            title, year, other_titles[film_id] = parse_movielens_title(raw)
            films.append(Film(film_id, title, year))
        counts = np.array([count for _, count in titles_and_counts])
        return Catalogue.from_films(films, other_titles).replace_popularity(
            counts, np.zeros(len(counts))
        )

    return make
