import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import ErrorCode, MatineeError
from core.recommend.baselines import fit_baseline
from core.recommend.methods import Method

# The mean is 3; members' means are 4.5, 1.5 and 3, and films' 11/3, 1.5 and 4.
RATINGS = pd.DataFrame(
    [(1, 70, 5), (1, -8, 4), (2, 70, 2), (2, 9, 1), (3, 70, 4), (3, 9, 2)],
    columns=["member", "film", "stars"],
)


def predict_pair(method, member, film):
    pairs = pd.DataFrame({"member": [member], "film": [film]})
    return fit_baseline(method, RATINGS).predict(pairs).iloc[0].tolist()


def test_textbook_rounds_and_caps_only_the_total():
    assert predict_pair(Method.TEXTBOOK, 2, 70) == pytest.approx([3, -1.5, 2 / 3, 2.17])
    assert predict_pair(Method.TEXTBOOK, 1, -8) == [3, 1.5, 1, 5]


def test_mean_of_means_rounds_each_mean_and_has_no_cap():
    assert predict_pair(Method.MEAN_OF_MEANS, 1, 70) == pytest.approx([3, 1.5, 3.67 - 3.06, 5.11])


@pytest.mark.parametrize("method", [Method.TEXTBOOK, Method.MEAN_OF_MEANS])
def test_strangers_have_no_bias(method):
    assert predict_pair(method, 99, 99) == [3, 0, 0, 3]


def test_films_tied_at_the_cap_stay_in_the_order_first_rated():
    baseline = fit_baseline(Method.TEXTBOOK, RATINGS)
    assert baseline.rank_films(2) == [-8, 70, 9]
    assert baseline.rank_films(1) == [70, -8, 9]


@given(
    st.dictionaries(
        st.tuples(st.integers(0, 3), st.integers(0, 9)),
        st.sampled_from([0.5, 0.504, 3, 4.996, 5]),
        min_size=1,
    ),
    st.sampled_from([Method.TEXTBOOK, Method.MEAN_OF_MEANS]),
)
def test_a_short_list_is_the_top_of_the_whole_one(stars, method):
    ratings = pd.DataFrame([(*pair, s) for pair, s in stars.items()], columns=RATINGS.columns)
    baseline = fit_baseline(method, ratings)
    for member in range(4):
        full_ranking = baseline.rank_films(member)
        assert all(baseline.rank_films(member, n) == full_ranking[:n] for n in range(1, 12))


def test_no_ratings_give_a_message():
    with pytest.raises(MatineeError) as raised:
        fit_baseline(Method.TEXTBOOK, RATINGS[:0])
    assert raised.value.code is ErrorCode.INSUFFICIENT_DATA
