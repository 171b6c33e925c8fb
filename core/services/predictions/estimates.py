"""A common interface to the three prediction methods, for the bot's replies."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.catalogue.film import Film, build_film_columns
from core.recommend.baselines import BaselineModel, fit_baseline
from core.recommend.member import MemberModel
from core.recommend.methods import Method
from core.recommend.prediction import predict_ratings
from core.runtime.contexts import PredictionContext, Profile


@dataclass(frozen=True, slots=True)
class Estimate:
    """A prediction and its terms, in stars. For a baseline, `taste` and `interval` are None."""

    mean: float
    member_bias: float
    film_bias: float
    stars: float
    taste: float | None = None
    interval: tuple[float, float] | None = None
    club_shift: float = 0.0
    is_film_unrated: bool = False
    """Whether a baseline has no rating of the film, so that `film_bias` is 0."""


def estimate_ratings(
    context: PredictionContext,
    profile: Profile,
    films: list[Film],
    baseline: BaselineModel | None = None,
) -> list[Estimate]:
    """Predict each of `films` with `baseline`, or with the taste method if it is None."""
    if baseline:
        return _estimate_with_baseline(baseline, profile, [film.id for film in films])
    predictions = predict_ratings(profile.member, context.club, build_film_columns(films))
    columns = (
        predictions.member_bias,
        predictions.film_bias,
        predictions.stars,
        predictions.taste,
        predictions.low,
        predictions.high,
        predictions.club_shift,
    )
    return [
        Estimate(predictions.mean, member_bias, film_bias, stars, taste, (low, high), shift)
        for member_bias, film_bias, stars, taste, low, high, shift in np.array(columns).T.tolist()
    ]


def _estimate_with_baseline(
    baseline: BaselineModel, profile: Profile, film_ids: list[int]
) -> list[Estimate]:
    table = baseline.predict(pd.DataFrame({"member": profile.person_id, "film": film_ids}))
    parts = table[["mean", "member_bias", "film_bias", "predicted"]]
    return [
        Estimate(
            mean, member_bias, film_bias, stars, is_film_unrated=film_id not in baseline.film_biases
        )
        for film_id, (mean, member_bias, film_bias, stars) in zip(
            film_ids, parts.to_numpy().tolist(), strict=True
        )
    ]


async def fit_club_baseline(context: PredictionContext, method: Method) -> BaselineModel | None:
    """Fit a baseline in a worker thread, or return None if `method` is `Method.TASTE`.

    It uses the club's ratings, if the request is in a club, and the requester's profile, which in
    a private reply has all of the requester's ratings.
    """
    if method is Method.TASTE:
        return None
    members = context.club.members if context.requester.is_in_club else {}
    all_members = {**members, context.requester.person_id: context.requester_profile.member}
    return await asyncio.to_thread(fit_baseline, method, _build_ratings_table(all_members))


def _build_ratings_table(members: Mapping[int, MemberModel]) -> pd.DataFrame:
    person_ids = sorted(members)
    histories = [members[person_id].history for person_id in person_ids]
    return pd.DataFrame(
        {
            "member": np.repeat(person_ids, [len(history) for history in histories]),
            "film": np.concatenate([history.films.ids for history in histories]),
            "stars": np.concatenate([history.stars for history in histories]),
        }
    )
