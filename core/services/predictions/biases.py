"""The data for `/bias`: a member's bias (harsh or generous rating) and a film's bias."""

import asyncio
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from core.catalogue.credits import get_film_labels
from core.catalogue.film import Film
from core.datasets.store import Dataset
from core.errors import ErrorCode, MatineeError
from core.models.evidence import PredictionEvidence
from core.models.ratings import ClubRating
from core.models.requester import Requester
from core.recommend.explanation import (
    BiasBreakdown,
    CategoryBiases,
    compute_bias_breakdown,
    compute_category_biases,
    compute_rating_residuals,
)
from core.recommend.fact_columns import LabelKind
from core.recommend.favourites import find_significant_labels
from core.recommend.member import MemberModel
from core.recommend.methods import Method
from core.runtime.contexts import Profile
from core.services.predictions.estimates import Estimate, estimate_ratings, fit_club_baseline
from core.services.service import Service
from core.storage.queries.ratings import ratings

MAX_FAVOURITES = 3
"""The maximum number of favourite directors, and separately of favourite actors."""


@dataclass(frozen=True, slots=True)
class NamedBias:
    person_id: int
    name: str
    bias: float


@dataclass(frozen=True, slots=True)
class PredictionAccuracy:
    """The error, in stars, of the predictions that were stored before a member's ratings."""

    count: int
    mean_absolute_error: float
    within_half_star_count: int


@dataclass(frozen=True, slots=True)
class FavouritePerson:
    """A favourite director or actor, with the count and mean of the member's ratings of them."""

    kind: LabelKind
    name: str
    count: int
    average: float


@dataclass(frozen=True, slots=True)
class MemberBias:
    """A member's bias in stars. The fields with defaults are set only by the taste method."""

    profile: Profile
    method: Method
    mean: float
    bias: float
    club_biases: list[NamedBias]
    """The biases of the club's members, including this one, in ascending order."""
    breakdown: BiasBreakdown | None = None
    category_biases: CategoryBiases | None = None
    accuracy: PredictionAccuracy | None = None
    favourites: tuple[FavouritePerson, ...] = ()


@dataclass(frozen=True, slots=True)
class FilmBias:
    film: Film
    method: Method
    estimate: Estimate
    evidence: PredictionEvidence
    club_ratings: list[ClubRating]


class BiasService(Service):
    async def get_member_bias(
        self, requester: Requester, person_id: int | None, method: Method
    ) -> MemberBias:
        """Return the bias of `person_id`, or of the requester if it is None.

        Raise `MatineeError` if that person has no ratings that are visible in this context.
        """
        context = await self._contexts.get_context(requester)
        profile = context.get_profile(person_id)
        if not len(profile.member.history):
            raise MatineeError(
                "A bias needs ratings. Start with /quickrate or /rate."
                if profile.is_reader
                else "This club cannot see any of your ratings. /privacy can share them.",
                ErrorCode.INSUFFICIENT_DATA,
            )
        names = context.names | {profile.person_id: profile.name}
        if baseline := await fit_club_baseline(context, method):
            biases = dict(zip(baseline.member_biases.index, baseline.member_biases, strict=True))
            bias = biases[profile.person_id]
            return MemberBias(
                profile, method, baseline.mean, bias, _sort_named_biases(biases, names)
            )
        community, member = context.dataset.community, profile.member
        biases = {
            member_id: other_member.bias for member_id, other_member in context.club.members.items()
        }
        return MemberBias(
            profile,
            method,
            community.mean,
            member.bias,
            _sort_named_biases(biases | {profile.person_id: member.bias}, names),
            compute_bias_breakdown(member, community),
            compute_category_biases(member, community),
            await self._compute_accuracy(profile) if profile.is_reader else None,
            await asyncio.to_thread(find_favourite_people, context.dataset, member),
        )

    async def get_film_bias(self, requester: Requester, film_id: int, method: Method) -> FilmBias:
        context = await self._contexts.get_context(requester)
        film = context.get_film(film_id)
        [estimate] = estimate_ratings(
            context, context.requester_profile, [film], await fit_club_baseline(context, method)
        )
        club_ratings = await ratings.list_film_ratings(self._db, requester.scope_id, film_id)
        return FilmBias(film, method, estimate, context.get_evidence(film), club_ratings)

    async def _compute_accuracy(self, profile: Profile) -> PredictionAccuracy | None:
        absolute_errors = await ratings.list_prediction_errors(self._db, profile.person_id)
        if not absolute_errors:
            return None
        return PredictionAccuracy(
            len(absolute_errors),
            fmean(absolute_errors),
            sum(error <= 0.5 for error in absolute_errors),
        )


def find_favourite_people(dataset: Dataset, member: MemberModel) -> tuple[FavouritePerson, ...]:
    """Return the member's statistically significant favourite directors, then actors."""
    catalogue, history = dataset.catalogue, member.history
    rating_indices, labels = get_film_labels(catalogue, history.films.ids)
    label_popularity = catalogue.label_popularity
    # Sort by popularity, so that the most popular of actors with identical films wins the tie.
    order = np.argsort(-label_popularity.weighted_popularity[labels], kind="stable")
    rating_indices, labels = rating_indices[order], labels[order]
    kinds, is_notable = (
        catalogue.facts.columns.label_kinds[labels],
        label_popularity.is_notable[labels],
    )
    residuals, favourites = compute_rating_residuals(member, dataset.community), []
    for kind in (LabelKind.DIRECTOR, LabelKind.CAST):
        kind_mask = is_notable & (kinds == kind)
        for label in find_significant_labels(
            residuals, rating_indices[kind_mask], labels[kind_mask], MAX_FAVOURITES
        ):
            film_indices, name = rating_indices[labels == label], catalogue.facts.label_names[label]
            favourites.append(
                FavouritePerson(
                    kind, name, len(film_indices), float(history.stars[film_indices].mean())
                )
            )
            # Zero these films' residuals, so that a director's regular actors are not reported too.
            residuals[film_indices] = 0
    return tuple(favourites)


def _sort_named_biases(biases: dict[int, float], names: dict[int, str]) -> list[NamedBias]:
    named_biases = [
        NamedBias(person_id, names[person_id], bias)
        for person_id, bias in biases.items()
        if person_id in names
    ]
    return sorted(named_biases, key=lambda named_bias: (named_bias.bias, named_bias.person_id))
