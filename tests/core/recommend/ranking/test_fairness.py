import numpy as np
import pytest

from core.recommend.ranking.fairness import compute_fairness_weights


def test_a_missed_night_counts_neither_way():
    stars = np.array([[4, 1, 3], [4, 1, 3], [4, np.nan, 3], [np.nan] * 3])
    assert compute_fairness_weights(stars) == pytest.approx([1, 1, 1, 1])


def test_being_let_down_earns_a_say_up_to_a_limit():
    def compute_weight_ratio(member_stars):
        weights = compute_fairness_weights(np.array([[4.0] * 10, [member_stars] * 10]))
        return weights[1] / weights[0]

    assert 1 < compute_weight_ratio(3.5) < compute_weight_ratio(3) == compute_weight_ratio(0.5)
