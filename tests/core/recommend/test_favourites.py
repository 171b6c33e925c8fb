import numpy as np
import pytest

from core.recommend.favourites import find_significant_labels

FILMS = np.arange(120)
LABELS = FILMS // 4


@pytest.mark.parametrize("skew", [1, -1])
def test_chance_rarely_makes_a_favourite(skew):
    rng = np.random.default_rng(1)
    selected_labels = [
        find_significant_labels(skew * rng.exponential(size=120), FILMS, LABELS, 3)
        for _ in range(40)
    ]
    assert sum(map(bool, selected_labels)) <= 3


def test_of_names_with_the_same_films_only_the_first_is_given():
    excess = np.random.default_rng(1).normal(size=120) + 4 * (LABELS == 7)
    both = np.append(LABELS + 100, LABELS)
    assert find_significant_labels(excess, np.tile(FILMS, 2), both, 3) == [107]


def test_equal_stars_favour_nobody():
    assert find_significant_labels(np.zeros(120), FILMS, LABELS, 3) == []
