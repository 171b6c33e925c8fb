"""The /bias cards, which show a member's bias or a film's bias as text and as a chart."""

from bot.actions.predictions import ShowBias, ShowFilmBias
from bot.views.card import Card, build_row, build_share_button
from bot.views.charts import Bar, Chart, Panel, render_chart
from bot.views.predictions.baselines import describe_missing_bias
from bot.views.predictions.reasons import describe_evidence
from bot.views.text import (
    describe_star_difference,
    escape_markdown,
    format_count,
    format_decimal,
    format_film_title,
    format_possessive,
    format_profile_name,
    format_score,
    format_signed,
    format_subtext,
    join_lines,
)
from core.recommend.arrays import MAX_STARS, MIN_STARS
from core.recommend.explanation import CategoryBias
from core.recommend.fact_columns import LabelKind
from core.recommend.methods import Method
from core.recommend.rounding import round_half_up
from core.services.predictions.biases import FilmBias, MemberBias, NamedBias, PredictionAccuracy
from core.services.predictions.estimates import Estimate

ROLE_LABELS = {LabelKind.DIRECTOR: "director", LabelKind.CAST: "actor"}
MAX_BARS = 9
MAX_PREFERENCE_BARS = 6
NEGLIGIBLE_STARS = 0.1
"""The threshold, in stars, below which a difference is described as no difference."""

Z_SCORE_80_PERCENT = 1.28
"""The half-width of a normal distribution's central 80% interval, in standard deviations."""


async def build_member_bias_card(
    bias_report: MemberBias, action: ShowBias, *, in_club: bool
) -> Card:
    members = _sample_members(bias_report.club_biases, bias_report.profile.person_id)
    bars = [
        Bar(
            member.name,
            member.bias,
            format_signed(member.bias),
            member.person_id == bias_report.profile.person_id,
        )
        for member in members
    ]
    panels = [Panel("The club" if in_club else "Bias", bars, 0.5, ("harsh", "generous"))]
    if bias_report.category_biases:
        panels += _build_preference_panels(
            "Genres", _select_extreme_genres(bias_report.category_biases.genres)
        )
        panels += _build_preference_panels(
            "Decades", bias_report.category_biases.decades[-MAX_PREFERENCE_BARS:]
        )
    bar_chart = await render_chart(panels)
    return Card(
        join_lines(
            f"### {_format_headline(bias_report)}",
            f"{format_possessive(bias_report.profile)} bias: "
            f"{format_signed(bias_report.bias)}★, {describe_harshness(bias_report.bias)}.",
            _describe_club_rank(bias_report),
        ),
        _format_breakdown(bias_report),
        _format_favourites(bias_report),
        *bar_chart.parts,
        _describe_accuracy(bias_report.accuracy),
        build_row(build_share_button(action, in_club=in_club)),
        files=bar_chart.files,
    )


def _format_headline(bias_report: MemberBias) -> str:
    subject_phrase = (
        "You rate"
        if bias_report.profile.is_reader
        else f"{escape_markdown(bias_report.profile.name)} rates"
    )
    reference_label = "most people" if bias_report.method is Method.TASTE else "the average here"
    if abs(bias_report.bias) < NEGLIGIBLE_STARS:
        return f"{subject_phrase} about level with {reference_label}"
    return (
        f"{subject_phrase} {describe_star_difference(bias_report.bias)} "
        f"{'above' if bias_report.bias > 0 else 'below'} {reference_label}"
    )


def describe_harshness(bias: float) -> str:
    if abs(bias) < NEGLIGIBLE_STARS:
        return "about average"
    return ("a little " if abs(bias) < 0.3 else "") + ("generous" if bias > 0 else "harsh")


def _format_breakdown(bias_report: MemberBias) -> str:
    """Explain the gap between the member's average rating and the global mean.

    The gap is split into bias, selection effect and noise. Terms are rounded first so that the
    displayed values add up, and noise below `NEGLIGIBLE_STARS` is added to the selection effect.
    """
    profile, breakdown = bias_report.profile, bias_report.breakdown
    rating_count_text = format_count(len(profile.member.history), "rating")
    if breakdown is None:
        return (
            f"{format_possessive(profile)} average over {rating_count_text} "
            f"is {format_signed(bias_report.bias)} from the "
            f"{format_decimal(bias_report.mean, 2)} of everyone here ({bias_report.method} method)."
        )
    remainder = (
        round_half_up(breakdown.average, 2)
        - round_half_up(bias_report.mean, 2)
        - round_half_up(bias_report.bias, 2)
    )
    noise = remainder - round_half_up(breakdown.selection_effect, 2)
    if abs(noise) < NEGLIGIBLE_STARS:
        noise = 0
    return join_lines(
        f"{format_possessive(profile)} average over "
        f"{rating_count_text} is {format_decimal(breakdown.average, 2)}, "
        f"and most people's is {format_decimal(bias_report.mean, 2)}. The gap comes from:",
        f"`{format_signed(bias_report.bias)}` **bias**: "
        f"how {format_profile_name(profile)} would rate the same film as others, "
        f"give or take {format_decimal(Z_SCORE_80_PERCENT * breakdown.bias_sd, 2)}",
        f"`{format_signed(remainder - noise)}` **choice of films**: "
        "how good and how well suited they are",
        f"`{format_signed(noise)}` **too early to tell**: it may be chance" if noise else None,
    )


def _format_favourites(bias_report: MemberBias) -> str | None:
    if not bias_report.favourites:
        return None
    return join_lines(
        f"**{format_possessive(bias_report.profile)} favourites**",
        *(
            f"{escape_markdown(favourite.name, 50)} ({ROLE_LABELS[favourite.kind]}): "
            f"{format_score(favourite.average)} over {format_count(favourite.count, 'film')}"
            for favourite in bias_report.favourites
        ),
        format_subtext("Rated higher than the films' reputation or chance would explain"),
    )


def _describe_club_rank(bias_report: MemberBias) -> str | None:
    biases = [round_half_up(member.bias, 2) for member in bias_report.club_biases]
    if len(biases) < 2:
        return None
    own_bias, other_count = round_half_up(bias_report.bias, 2), len(biases) - 1
    harsher_count, more_generous_count = (
        sum(bias < own_bias for bias in biases),
        sum(bias > own_bias for bias in biases),
    )
    if other_count in (harsher_count, more_generous_count):
        return f"The {'most generous' if harsher_count else 'harshest'} of {len(biases):,} members."
    tied_count = other_count - harsher_count - more_generous_count
    return (
        f"More generous than {harsher_count:,} of {format_count(other_count, 'other member')}"
        + (f", and level with {tied_count:,}." if tied_count else ".")
    )


def _describe_accuracy(record: PredictionAccuracy | None) -> str | None:
    if record is None:
        return None
    return format_subtext(
        f"Over your {format_count(record.count, 'rating')} in chat, my prediction was off by "
        f"{format_decimal(record.mean_absolute_error, 1)}★ on average, and within half a star "
        f"{format_count(record.within_half_star_count, 'time')}."
    )


def _sample_members(members: list[NamedBias], person_id: int) -> list[NamedBias]:
    """Return up to `MAX_BARS` evenly spaced `members`, including both ends, plus `person_id`."""
    sample_indices = {round(i * (len(members) - 1) / (MAX_BARS - 1)) for i in range(MAX_BARS)}
    return [
        member
        for i, member in enumerate(members)
        if i in sample_indices or member.person_id == person_id
    ]


def _select_extreme_genres(genres: list[CategoryBias]) -> list[CategoryBias]:
    half = MAX_PREFERENCE_BARS // 2
    return genres if len(genres) <= MAX_PREFERENCE_BARS else genres[:half] + genres[-half:]


def _build_preference_panels(name: str, preferences: list[CategoryBias]) -> list[Panel]:
    bars = [
        Bar(preference.name, preference.stars, format_signed(preference.stars))
        for preference in preferences
    ]
    return [Panel(name, bars, 0.5, ("cooler", "fonder"))] if len(bars) > 1 else []


async def build_film_bias_card(
    bias_report: FilmBias, action: ShowFilmBias, *, in_club: bool
) -> Card:
    estimate, ratings = bias_report.estimate, bias_report.club_ratings
    bias, shift = estimate.film_bias, estimate.club_shift
    if bias_report.method is Method.TASTE and bias_report.evidence.is_insufficient:
        share_row = build_row(build_share_button(action, in_club=in_club))
        return Card(
            f"### {format_film_title(bias_report.film)}",
            f"{describe_evidence(bias_report.evidence)}.",
            share_row,
        )
    bar_chart = Chart()
    if ratings:
        step = max(len(ratings) / MAX_BARS, 1)
        sampled_ratings = [ratings[int(i * step)] for i in range(min(len(ratings), MAX_BARS))][::-1]
        bars = [Bar(rating.name, rating.stars, f"{rating.stars:g}★") for rating in sampled_ratings]
        bar_chart = await render_chart([Panel("The club on this film, harshest first", bars, 5)])
    bias_text = f"The film's bias: {format_signed(bias)}★."
    if estimate.is_film_unrated:
        description = join_lines(
            describe_missing_bias(bias_report.method, "Nobody here has rated this film"), bias_text
        )
    else:
        description = join_lines(
            _describe_typical_rating(estimate),
            bias_text,
            f"Ratings here account for {format_signed(shift)} of that."
            if abs(shift) >= 0.005
            else None,
            format_subtext(_describe_sources(bias_report)),
        )
    return Card(
        f"### {format_film_title(bias_report.film)} {_describe_film_bias(estimate)}",
        description,
        *bar_chart.parts,
        build_row(build_share_button(action, in_club=in_club)),
        files=bar_chart.files,
    )


def _describe_film_bias(estimate: Estimate) -> str:
    bias = estimate.film_bias
    if estimate.is_film_unrated:
        return "has no ratings here"
    if abs(bias) < NEGLIGIBLE_STARS:
        return "is liked about as well as most films"
    return (
        f"is rated {describe_star_difference(bias)} {'above' if bias > 0 else 'below'} most films"
    )


def _describe_typical_rating(estimate: Estimate) -> str:
    bias = round_half_up(estimate.film_bias, 2)
    difference_text = (
        f"{format_decimal(abs(bias), 2)} stars {'above' if bias > 0 else 'below'}"
        if bias
        else "just"
    )
    typical_stars = min(max(estimate.mean + estimate.film_bias, MIN_STARS), MAX_STARS)
    return (
        f"People give it {difference_text} what they give a typical film, "
        f"so a typical rater would say {format_score(typical_stars)}."
    )


def _describe_sources(bias_report: FilmBias) -> str:
    if bias_report.method is Method.TASTE:
        return describe_evidence(bias_report.evidence)
    club_rating_count = len(bias_report.club_ratings)
    return (
        f"{format_count(club_rating_count, 'rating')} here"
        if club_rating_count
        else "From your own rating"
    )
