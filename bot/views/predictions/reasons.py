"""Explanation text: why a film is recommended, and the evidence for its prediction."""

from bot.views.text import (
    TOO_NEW_TEXT,
    escape_markdown,
    format_count,
    format_film_title,
    format_profile_name,
    format_score,
    format_stars,
    join_with_and,
    join_with_dots,
)
from core.models.evidence import PredictionEvidence
from core.recommend.fact_columns import LabelKind
from core.runtime.contexts import Profile
from core.selection.connections import Connection
from core.services.predictions.reasons import RatingReason, SimilarityReason

MIN_CRITICS_PERCENT = 70
"""The minimum critics' score, in percent, that is cited as a reason for a recommendation."""

_CONNECTION_TEMPLATES: dict[LabelKind | None, str] = {
    LabelKind.SERIES: "Part of {}",
    LabelKind.DIRECTOR: "Directed by {}",
    LabelKind.CAST: "With {}",
    LabelKind.COMPANY: "From {}",
    LabelKind.COUNTRY: "From {}",
    LabelKind.THEME: "Tagged “{}”",
    None: "{}",
}


def describe_connection(connection: Connection) -> str:
    names = join_with_and([escape_markdown(name, 40) for name in connection.names[:3]])
    return _CONNECTION_TEMPLATES[connection.kind].format(names)


def describe_reason(
    pick_reason: RatingReason | SimilarityReason | None,
    evidence: PredictionEvidence,
    profile: Profile,
) -> str:
    match pick_reason:
        case RatingReason(film, star_rating, _, connection):
            rating_clause = f"which {format_profile_name(profile)} gave {format_stars(star_rating)}"
            return (
                f"{describe_connection(connection)}, "
                f"like {format_film_title(film, 70)}, {rating_clause}"
            )
        case SimilarityReason(film, Connection() as shared_connection):
            return f"{describe_connection(shared_connection)}, like {format_film_title(film, 70)}"
        case SimilarityReason(film):
            return join_with_dots(
                f"For much the same audience as {format_film_title(film, 70)}",
                _describe_critics_score(evidence),
            )
    return join_with_dots(
        _describe_critics_score(evidence), _describe_average(evidence)
    ) or describe_evidence(evidence)


def describe_club_average(evidence: PredictionEvidence) -> str:
    ratings = format_count(evidence.club_count, "rating")
    return f"The club gives it {format_score(evidence.club_mean)} from {ratings}"


def _describe_critics_score(evidence: PredictionEvidence) -> str | None:
    critics = evidence.facts.critics
    return f"Critics {critics}%" if critics and critics >= MIN_CRITICS_PERCENT else None


def _describe_average(evidence: PredictionEvidence) -> str | None:
    if evidence.community_count:
        ratings = format_count(evidence.community_count, "rating")
        return f"MovieLens gives it {format_score(evidence.community_mean)} from {ratings}"
    return describe_club_average(evidence) if evidence.club_count else None


def describe_evidence(evidence: PredictionEvidence) -> str:
    if evidence.is_insufficient:
        return f"I have neither ratings of it nor facts about it, so it is {TOO_NEW_TEXT}"
    fitted_count, published_count = evidence.fitted_count, evidence.community_count
    critics, source_name = evidence.facts.critics, "the site" if fitted_count else "MovieLens"
    parts = [
        format_count(fitted_count, "MovieLens rating") if fitted_count else None,
        f"{source_name}'s published average of {published_count:,} ratings"
        if published_count > fitted_count
        else None,
        f"{format_count(evidence.club_count, 'rating')} here" if evidence.club_count else None,
        f"the critics' {critics}%" if critics is not None else None,
        "its credits" if evidence.facts.labels else None,
    ]
    prefix = (
        "Rests on" if published_count or evidence.club_count else "No ratings yet, so it rests on"
    )
    return f"{prefix} {join_with_and([part for part in parts if part])}"
