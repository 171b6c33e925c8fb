import pytest

from core.recommend.taste_similarity import compare_members


def test_twins_strangers_and_opposites(cinephile, thrill_seeker, newcomer, club_of):
    twins, strangers, opposites = (
        compare_members(cinephile, other, club_of()).similarity
        for other in (cinephile, newcomer, thrill_seeker)
    )
    assert twins > 0.85
    assert 0.5 < strangers < 0.65
    assert opposites < 0.2


def test_disagreements_are_sharpest_first_from_either_side(rater, club_of, named):
    films = ["Fargo (1996)", "Alien (1979)", "Babe (1995)"]
    ann = rater(dict(zip(films, [5, 1, 4], strict=True)) | {"Heat (1995)": 3})
    ben = rater(dict(zip(films, [3, 5, 3.5], strict=True)))
    fargo, alien, _ = named(*films).ids
    comparison, mirrored = (
        compare_members(ann, ben, club_of()),
        compare_members(ben, ann, club_of()),
    )
    assert comparison.common_film_count == 3
    assert comparison.disagreements == [(alien, 1, 5), (fargo, 5, 3)]
    assert mirrored.disagreements == [(alien, 5, 1), (fargo, 3, 5)]
    assert mirrored.similarity == pytest.approx(comparison.similarity)


def test_with_no_film_in_common_the_model_decides(cinephile, rater, club_of):
    similar_member = rater({"Vertigo (1958)": 5, "Manhattan (1979)": 5, "The Rock (1996)": 1})
    dissimilar_member = rater({"Vertigo (1958)": 1, "Manhattan (1979)": 1, "The Rock (1996)": 5})
    assert (
        compare_members(cinephile, similar_member, club_of()).similarity
        > compare_members(cinephile, dissimilar_member, club_of()).similarity + 0.1
    )
