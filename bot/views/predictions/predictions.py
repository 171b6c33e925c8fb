"""The /predict card, with the prediction's breakdown into terms, and the /compare card."""

from math import inf

from bot.actions.predictions import Compare, Predict
from bot.actions.ratings import OpenRateForm
from bot.views.card import Card, build_button, build_row, build_share_button
from bot.views.predictions.baselines import describe_missing_bias, describe_out_of_range
from bot.views.predictions.reasons import describe_connection, describe_evidence
from bot.views.text import (
    escape_markdown,
    format_count,
    format_decimal,
    format_film_title,
    format_percent,
    format_possessive,
    format_profile_name,
    format_score,
    format_signed,
    format_stars,
    format_subtext,
    join_lines,
    join_with_dots,
)
from core.recommend.methods import Method
from core.recommend.rounding import round_parts
from core.recommend.taste_similarity import MIN_COMMON_FILM_COUNT
from core.services.predictions.estimates import Estimate
from core.services.predictions.predictions import Explanation, TasteMatch

LOW_RATING_COUNT_THRESHOLD = 10
_SENTIMENT_THRESHOLDS = (
    (4.25, "love {}"),
    (3.5, "like {}"),
    (2.75, "find {} so-so"),
    (-inf, "dislike {}"),
)


def build_prediction_card(explanation: Explanation, action: Predict, *, in_club: bool) -> Card:
    profile, estimate = explanation.profile, explanation.estimate
    interval, is_taste_method = estimate.interval, explanation.method is Method.TASTE
    rating_count = len(profile.member.history)
    heading = f"## {format_film_title(explanation.film)}"
    actual_rating_text = (
        f"{format_possessive(profile)} actual rating: "
        f"**{format_stars(explanation.actual)}** ({explanation.actual:g})"
        if explanation.actual
        else None
    )
    buttons = build_row(
        build_button("Rate", OpenRateForm(explanation.film.id, action.encode())),
        build_share_button(action, in_club=in_club),
    )
    if is_taste_method and explanation.evidence.is_insufficient:
        return Card(
            join_lines(heading, f"{describe_evidence(explanation.evidence)}.", actual_rating_text),
            buttons,
        )
    return Card(
        join_lines(
            heading if explanation.actual else f"### {_format_headline(explanation)}",
            f"Predicted for {format_profile_name(profile)}: "
            f"**{format_decimal(estimate.stars, 2)}★**"
            + (
                f", likely {format_decimal(interval[0], 1)} to {format_decimal(interval[1], 1)}"
                if interval
                else ""
            ),
            format_subtext(describe_evidence(explanation.evidence)) if is_taste_method else None,
            actual_rating_text,
        ),
        _format_breakdown(estimate, format_possessive(profile)),
        _describe_related_ratings(explanation)
        if is_taste_method
        else _describe_baseline_caveats(explanation),
        format_subtext(
            join_with_dots(
                f"From {format_count(rating_count, 'rating')}",
                "`/quickrate` sharpens it"
                if profile.is_reader and rating_count < LOW_RATING_COUNT_THRESHOLD
                else None,
                "The actual rating is among them" if explanation.actual else None,
                None if is_taste_method else f"Method: {explanation.method}",
            )
        ),
        buttons,
    )


def _format_headline(explanation: Explanation) -> str:
    name = "You" if explanation.profile.is_reader else escape_markdown(explanation.profile.name)
    sentiment = next(
        template
        for min_stars, template in _SENTIMENT_THRESHOLDS
        if explanation.estimate.stars >= min_stars
    )
    return f"{name} would probably {sentiment.format(format_film_title(explanation.film))}"


def _format_breakdown(estimate: Estimate, possessive: str) -> str:
    shift = estimate.club_shift
    club_suffix = (
        f", of which {format_signed(shift)} from ratings here" if abs(shift) >= 0.005 else ""
    )
    terms = {
        "The average rating": estimate.mean,
        f"{possessive} bias (harsh or generous)": estimate.member_bias,
        f"The film's bias (how well liked it is){club_suffix}": estimate.film_bias,
    }
    if estimate.taste is not None:
        terms[f"{possessive} taste (for films like it)"] = estimate.taste
    values = round_parts([*terms.values()])
    total = sum(values)
    is_capped = abs(total - estimate.stars) > 0.015
    return join_lines(
        *(f"`{format_signed(value)}` {name}" for name, value in zip(terms, values, strict=True)),
        f"`={format_decimal(total, 2)}` "
        + (f"capped at **{estimate.stars:g}★**" if is_capped else "**Prediction**"),
    )


def _describe_baseline_caveats(explanation: Explanation) -> str:
    method, estimate = explanation.method, explanation.estimate
    return join_lines(
        describe_missing_bias(method, "Nobody here has rated this film")
        if estimate.is_film_unrated
        else None,
        describe_missing_bias(
            method, f"There are no ratings from {format_profile_name(explanation.profile)}"
        )
        if not len(explanation.profile.member.history)
        else None,
        describe_out_of_range(method, estimate.stars),
    )


def _describe_related_ratings(explanation: Explanation) -> str | None:
    """List the ratings that contribute most to the taste term, or return None if there are none.

    The total of the other ratings is included, because in a long history each effect is small.
    """
    if not explanation.reasons or explanation.estimate.taste is None:
        return None
    other_count = len(explanation.profile.member.history) - len(explanation.reasons)
    remaining_effect = explanation.estimate.taste - sum(
        rating_reason.effect for rating_reason in explanation.reasons
    )
    return join_lines(
        f"**{format_possessive(explanation.profile)} ratings of related films that moved it most**",
        *(
            join_with_dots(
                f"`{format_signed(rating_reason.effect)}` "
                f"{format_film_title(rating_reason.film)} {format_stars(rating_reason.stars)}",
                describe_connection(rating_reason.connection),
            )
            for rating_reason in explanation.reasons
        ),
        f"`{format_signed(remaining_effect)}` {format_count(other_count, 'other rating')}"
        if other_count
        else None,
    )


def build_comparison_card(taste_match: TasteMatch, action: Compare) -> Card:
    first_name, second_name = (
        format_profile_name(taste_match.first),
        format_profile_name(taste_match.second),
    )
    disagreements = [
        f"**{format_film_title(film)}**\n{format_stars(first_stars)} from {first_name}, "
        f"{format_stars(second_stars)} from {second_name}"
        for film, first_stars, second_stars in taste_match.disagreements[:3]
    ]
    joint_pick_text = None
    if taste_match.joint_recommendation:
        film, first_stars, second_stars = taste_match.joint_recommendation
        joint_pick_text = (
            f"### A film for both\n**{format_film_title(film)}**\n"
            f"Predicted {format_score(first_stars)} for {first_name} "
            f"and {format_score(second_stars)} for {second_name}"
        )
    return Card(
        join_lines(
            "## "
            f"{'You' if taste_match.first.is_reader else escape_markdown(taste_match.first.name)} "
            f"and {second_name}",
            _describe_taste_match(taste_match),
        ),
        join_lines("### Sharpest disagreements", *disagreements) if disagreements else None,
        joint_pick_text,
        build_row(build_share_button(action, in_club=True)),
    )


def _describe_taste_match(taste_match: TasteMatch) -> str:
    overlap_text = f"{format_count(taste_match.common_film_count, 'film')} in common"
    if taste_match.common_film_count < MIN_COMMON_FILM_COUNT:
        return join_lines(
            "Taste match: **too few to tell**",
            format_subtext(join_with_dots(overlap_text, f"It takes {MIN_COMMON_FILM_COUNT}")),
        )
    return join_lines(
        f"Taste match **{format_percent(taste_match.similarity)}**: "
        f"{_describe_match_score(taste_match.similarity)}",
        format_subtext(
            join_with_dots(
                overlap_text,
                "Strangers mostly score 45 to 75%",
                "A first guess, from few ratings"
                if taste_match.common_film_count < LOW_RATING_COUNT_THRESHOLD
                else None,
            )
        ),
    )


def _describe_match_score(match_score: float) -> str:
    thresholds = [(0.8, "kindred spirits"), (0.7, "often alike"), (0.45, "each their own")]
    return next(
        (description for min_score, description in thresholds if match_score >= min_score),
        "often at odds",
    )
