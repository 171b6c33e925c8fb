import numpy as np
import pytest

from core.catalogue.film import build_film_columns
from core.catalogue.title_matching import match_title
from core.recommend.arrays import RatingHistory
from core.recommend.club import ClubModel
from core.recommend.member import fit_member


@pytest.fixture(scope="session")
def community(dataset):
    return dataset.community


@pytest.fixture(scope="session")
def named(dataset):
    """Return a function that builds film columns from `Film`s or starter `Title (year)` labels."""

    def find(film):
        if not isinstance(film, str):
            return film
        matched_film = match_title(dataset.catalogue, film[:-7], int(film[-5:-1])).film
        assert matched_film, film
        return matched_film

    return lambda *films: build_film_columns([find(film) for film in films])


@pytest.fixture(scope="session")
def rater(community, named):
    """Return a function that fits a member to `stars`, a dict from film to rating."""

    def build_member(stars):
        history = RatingHistory(named(*stars), np.array(list(stars.values()), float))
        return fit_member(community, history)

    return build_member


@pytest.fixture(scope="session")
def club_of(community):
    def build_club(*members):
        club = ClubModel(community)
        for person_id, member in enumerate(members):
            club.put_member(person_id, member)
        return club

    return build_club


ARTHOUSE = [
    "2001: A Space Odyssey (1968)", "Taxi Driver (1976)", "A Clockwork Orange (1971)",
    "Annie Hall (1977)", "Blue Velvet (1986)", "Brazil (1985)", "Citizen Kane (1941)",
]  # fmt: skip
BLOCKBUSTERS = [
    "Armageddon (1998)", "Independence Day (1996)", "Twister (1996)", "Top Gun (1986)",
    "Pearl Harbor (2001)", "Con Air (1997)", "Pretty Woman (1990)",
]  # fmt: skip


@pytest.fixture(scope="session")
def cinephile(rater):
    return rater(dict.fromkeys(ARTHOUSE, 5) | dict.fromkeys(BLOCKBUSTERS, 1.5))


@pytest.fixture(scope="session")
def thrill_seeker(rater):
    """Return a member who rated the same films as `cinephile`, with opposite preferences."""
    return rater(dict.fromkeys(ARTHOUSE, 1.5) | dict.fromkeys(BLOCKBUSTERS, 5))


@pytest.fixture(scope="session")
def newcomer(rater):
    return rater({})
