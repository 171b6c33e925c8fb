"""The service that explains one prediction and compares two members' tastes."""

from dataclasses import dataclass

import numpy as np

from core.catalogue.film import Film
from core.errors import ErrorCode, MatineeError
from core.models.evidence import PredictionEvidence
from core.models.ratings import Mark
from core.models.requester import Requester
from core.recommend.arrays import Bools, FilmColumns, Ints
from core.recommend.methods import Method
from core.recommend.ranking.group_ranking import rank_for_group
from core.recommend.taste_similarity import compare_members
from core.runtime.contexts import PredictionContext, Profile
from core.selection.diversity import EXTRA_CANDIDATE_COUNT, ViewingRecord
from core.selection.film_filter import FilmFilter
from core.services.predictions.estimates import Estimate, estimate_ratings, fit_club_baseline
from core.services.predictions.evidence import find_unverified_ids, has_evidence
from core.services.predictions.pages import build_diverse_pages
from core.services.predictions.possibly_seen import find_possibly_seen_ids
from core.services.predictions.reasons import RatingReason, list_rating_reasons
from core.services.service import Service
from core.storage.queries.ratings import marks


@dataclass(frozen=True, slots=True)
class Explanation:
    profile: Profile
    film: Film
    method: Method
    estimate: Estimate
    actual: float | None
    reasons: list[RatingReason]
    evidence: PredictionEvidence


@dataclass(frozen=True, slots=True)
class TasteMatch:
    first: Profile
    second: Profile
    similarity: float
    common_film_count: int
    disagreements: list[tuple[Film, float, float]]
    joint_recommendation: tuple[Film, float, float] | None
    """A film that neither member has seen, with each one's predicted stars."""


class PredictionService(Service):
    async def explain_prediction(
        self, requester: Requester, film_id: int, person_id: int | None, method: Method
    ) -> Explanation:
        """Predict and explain the rating by `person_id`, or by the requester if it is None."""
        context = await self._contexts.get_context(requester)
        profile, film = context.get_profile(person_id), context.get_film(film_id)
        baseline = await fit_club_baseline(context, method)
        [estimate] = estimate_ratings(context, profile, [film], baseline)
        reasons = [] if baseline else list_rating_reasons(context, profile, film, limit=4)
        actual = profile.find_stars(film_id)
        return Explanation(
            profile, film, method, estimate, actual, reasons, context.get_evidence(film)
        )

    async def compare_members(self, requester: Requester, person_id: int) -> TasteMatch:
        """Compare the requester's taste with that of `person_id`.

        Raise `MatineeError` if they are the same person or the requester is not a club member.
        """
        if person_id == requester.person_id:
            raise MatineeError(
                "You agree with yourself perfectly. Name another member.", ErrorCode.INVALID_OPTION
            )
        other_marks = await marks.list_visible_marks(self._db, requester.club_id, person_id)
        context = await self._contexts.get_context(requester)
        if requester.person_id not in context.club.members:
            raise MatineeError(
                "Only members can be compared. Rate a film here to join the club.",
                ErrorCode.NOT_A_MEMBER,
            )
        pair = first, second = context.requester_profile, context.get_profile(person_id)
        comparison = compare_members(first.member, second.member, context.club)
        disagreements = [
            (context.get_film(film_id), first_stars, second_stars)
            for film_id, first_stars, second_stars in comparison.disagreements
        ]
        requester_marks = await self._contexts.get_requester_marks(context)
        possibly_seen = [
            await find_possibly_seen_ids(self._db, context, [profile.person_id]) for profile in pair
        ]
        member_marks = [requester_marks, other_marks]
        joint_recommendation = _find_joint_recommendation(
            context, pair, member_marks, possibly_seen, self._clock()
        )
        return TasteMatch(
            first,
            second,
            comparison.similarity,
            comparison.common_film_count,
            disagreements,
            joint_recommendation,
        )


def _find_joint_recommendation(
    context: PredictionContext,
    pair: tuple[Profile, Profile],
    member_marks: list[marks.FilmIdsByMark],
    possibly_seen: list[Ints],
    now: int,
) -> tuple[Film, float, float] | None:
    """Return the best film for both members and each one's predicted stars, or None.

    The film must be unseen by both and pass `has_evidence`. A sequel is eligible only if both have
    seen its required earlier parts.
    """
    seen_film_ids = [
        np.concatenate([profile.member.history.films.ids, marked_ids[Mark.SEEN]])
        for profile, marked_ids in zip(pair, member_marks, strict=True)
    ]
    exclude = np.concatenate(
        [
            *seen_film_ids,
            *possibly_seen,
            *(marked_ids[Mark.DISMISSED] for marked_ids in member_marks),
            find_unverified_ids(context),
        ]
    )
    members, film_filter = (
        [profile.member for profile in pair],
        FilmFilter(context.dataset.catalogue, now),
    )

    def is_eligible(films: FilmColumns) -> Bools:
        return film_filter.compute_mask(films) & has_evidence(context, films)

    ranked_films = rank_for_group(
        members, context.club, limit=EXTRA_CANDIDATE_COUNT, exclude=exclude, predicate=is_eligible
    )
    histories = [member.history for member in members]
    viewing_record = ViewingRecord.from_group(histories, np.concatenate(seen_film_ids), len(pair))
    film_ids = build_diverse_pages(context, film_filter, ranked_films, viewing_record).fill_page(
        [], 1
    )
    if not film_ids:
        return None
    film = context.get_film(film_ids[0])
    first_stars, second_stars = (
        estimate_ratings(context, profile, [film])[0].stars for profile in pair
    )
    return film, first_stars, second_stars
