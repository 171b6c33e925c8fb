import numpy as np
import pytest

from core.catalogue.film import Film
from core.genres import encode_genre_mask
from core.recommend.prediction import predict_ratings
from core.recommend.ranking.group_ranking import GroupObjective, rank_for_group, score_for_group
from core.recommend.ranking.member_ranking import Filters
from tests.support.reference_catalogue import with_reference_catalogue


@pytest.fixture
def group(cinephile, thrill_seeker):
    return [cinephile, cinephile, cinephile, thrill_seeker]


def test_scores_come_from_each_members_prediction(group, rater, club_of, named):
    members = [*group, rater({"Fargo (1996)": 4})]
    club, films = club_of(*members), named("Fargo (1996)", "Brazil (1985)", "Alien (1979)")
    stars = np.array([predict_ratings(member, club, films).stars for member in members])
    scores = score_for_group(members, club, films, GroupObjective.AVERAGE)
    assert scores.score == pytest.approx(stars.mean(axis=0))
    assert scores.minimum == pytest.approx(stars.min(axis=0))
    assert scores.seen_counts.tolist() == [1, 4, 0]


@pytest.mark.parametrize("aim", GroupObjective)
@pytest.mark.parametrize("copies", [1, 10])
def test_the_ranking_follows_the_scores(group, rater, club_of, aim, copies):
    added_film = Film(-1, "Our own", 2025)
    members = [*group * copies, rater({added_film: 5})]
    club = club_of(*members, *[rater({added_film: 5})] * 20)
    films = rank_for_group(members, club, limit=100, objective=aim)
    assert added_film.id in films.ids
    older = films.take(films.years <= club.community.latest_year)  # Newer films may be boosted.
    assert (np.diff(score_for_group(members, club, older, aim).score) < 1e-5).all()
    longer = rank_for_group(members, club, limit=250, objective=aim)
    assert longer.ids[:100].tolist() == films.ids.tolist()


def test_the_default_spares_the_odd_one_out_and_prefers_the_unseen(group, club_of):
    club = club_of(*group)
    fair, average = (
        score_for_group(group, club, rank_for_group(group, club, limit=10, objective=aim))
        for aim in (GroupObjective.FAIR, GroupObjective.AVERAGE)
    )
    assert fair.minimum.min() > average.minimum.min() + 0.3
    assert fair.average.mean() < average.average.mean()
    assert not fair.seen_counts.any()


@pytest.mark.parametrize("aim", GroupObjective)
@with_reference_catalogue
def test_picks_are_no_obscurities(dataset, community, group, club_of, aim):
    films = rank_for_group(group, club_of(*group), limit=10, objective=aim)
    older = films.ids[films.years <= community.latest_year]
    assert len(older) >= 8
    assert (
        min(dataset.catalogue.get_rating_summary(film_id)[0] for film_id in older.tolist()) >= 2000
    )


def test_filters_and_exclusions_hold(group, club_of):
    club, filters = club_of(*group), Filters(genre=encode_genre_mask(["Comedy"]), min_stars=3.8)
    first = rank_for_group(group, club, limit=5, filters=filters)
    second = rank_for_group(group, club, limit=500, filters=filters, exclude=first.ids)
    assert len(second) > 0
    assert not np.isin(first.ids, second.ids).any()
    assert (second.genres & filters.genre).all()
    assert score_for_group(group, club, second).average.min() > 3.8 - 1e-5


def test_nobody_known_gets_a_newcomers_list(newcomer, club_of):
    nobody, one = (rank_for_group(members, club_of(), limit=5) for members in ([], [newcomer]))
    assert nobody.ids.tolist() == one.ids.tolist()
    assert score_for_group([], club_of(), nobody).seen_counts.tolist() == [0] * 5
