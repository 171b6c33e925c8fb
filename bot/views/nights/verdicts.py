"""Cards for after a film: the rating prompt, the verdict and the history of past nights."""

from discord import ButtonStyle

from bot.actions.nights import Reveal, ShowHistory, ShowVerdict
from bot.actions.ratings import OpenRateForm
from bot.views.card import (
    GREY,
    Card,
    build_button,
    build_menu,
    build_page_buttons,
    build_row,
    format_page_position,
)
from bot.views.charts import Bar, Chart, Panel, render_chart
from bot.views.formatters import (
    format_date,
    format_mention,
    format_mentions,
    format_night_title,
    format_people_count,
    format_relative_time,
)
from bot.views.nights.nights import MAX_PINGS
from bot.views.text import (
    TOO_NEW_TEXT,
    escape_markdown,
    escape_note,
    format_count,
    format_film_label,
    format_film_title,
    format_score,
    format_signed,
    format_stars,
    format_subtext,
    join_lines,
    join_with_dots,
)
from core.durations import DAY
from core.models.nights import NightState, RevealedRating
from core.models.paging import Page
from core.services.nights.reveals import RatingProgress, Verdict

MAX_DISPLAYED_RATINGS = 12
MAX_DISPLAYED_NOTE_LENGTH = 125
"""Chosen so that `MAX_DISPLAYED_RATINGS` notes and the chart legend fit in 4,000 characters."""

NEGLIGIBLE_RESIDUAL_STARS = 0.25
"""The largest residual that counts as correct: half of the 0.5-star rating step."""

_SENTIMENT_THRESHOLDS = (
    (4.25, "loved it"),
    (3.5, "liked it"),
    (2.75, "found it so-so"),
    (0, "disliked it"),
)


def build_rating_prompt_card(progress: RatingProgress) -> Card | None:
    """Return the request for sealed ratings, or None if the night has no film or reveal time."""
    night, pending_ids = progress.night, progress.pending_person_ids
    if not night.film or not night.reveal_at:
        return None
    heading = f"### How was {format_film_title(night.film)}?"
    if night.state is not NightState.RATING:
        closed_text = (
            "The ratings are revealed." if night.state is NightState.OVER else "Never mind."
        )
        return Card(join_lines(heading, closed_text), colour=GREY)
    can_reveal_early = night.plan.early_reveal and pending_ids
    early_reveal_suffix = ", or as soon as all who came have rated" if can_reveal_early else ""
    return Card(
        join_lines(
            heading,
            "Ratings are sealed. "
            f"The reveal is {format_relative_time(night.reveal_at)}{early_reveal_suffix}.",
        ),
        f"Still to rate: {format_mentions(pending_ids, MAX_PINGS)}" if pending_ids else None,
        format_subtext(
            f"{format_people_count(progress.rater_count)} rated so far"
            if progress.rater_count
            else None
        ),
        build_row(
            build_button("Rate it", OpenRateForm(night.film.id), ButtonStyle.primary),
            build_button("Reveal now", Reveal(night.id)),
        ),
        ping=pending_ids[:MAX_PINGS],
    )


async def build_verdict_card(night_verdict: Verdict, with_chart: bool = True) -> Card:
    night, ratings = night_verdict.night, night_verdict.ratings
    assert night.film
    heading = join_lines(
        f"## {format_film_title(night.film)}",
        format_subtext(
            join_with_dots(
                format_night_title(night),
                _format_night_date(night_verdict),
                _format_picker(night_verdict),
            )
        ),
    )
    if (average := night_verdict.average) is None:
        return Card(heading, "Nobody rated it, so there is no verdict.", colour=GREY)
    displayed_ratings = ratings
    if len(ratings) > MAX_DISPLAYED_RATINGS:
        displayed_ratings = (
            ratings[: MAX_DISPLAYED_RATINGS // 2] + ratings[-MAX_DISPLAYED_RATINGS // 2 :]
        )
    residuals = _list_residuals(displayed_ratings)
    bar_chart = (
        await render_chart([_build_residual_panel(residuals)])
        if with_chart and len(residuals) > 1
        else Chart()
    )
    sentiment = next(phrase for min_stars, phrase in _SENTIMENT_THRESHOLDS if average >= min_stars)
    count_suffix = (
        f" from {format_count(night_verdict.rating_count, 'rating')}"
        if night_verdict.rating_count
        else ""
    )
    return Card(
        heading,
        join_lines(
            f"**The club {sentiment}: {format_score(average)}**{count_suffix}. "
            f"{_describe_prediction(night_verdict)}",
            _describe_largest_residual(night_verdict),
        ),
        join_lines(*map(_format_revealed_rating, displayed_ratings)),
        format_subtext(
            "The highest and the lowest are shown"
            if len(displayed_ratings) < len(ratings)
            else None
        ),
        *bar_chart.parts,
        files=bar_chart.files,
    )


def _format_night_date(night_verdict: Verdict) -> str:
    start = night_verdict.night.starts_at
    if night_verdict.is_dated:
        return format_date(start)
    return f"around {format_date(start)}" if start > DAY else "no date"


def _format_picker(night_verdict: Verdict) -> str | None:
    return (
        f"picked by {format_mention(picker_id)}"
        if (picker_id := night_verdict.night.picker_id)
        else None
    )


def _describe_prediction(night_verdict: Verdict) -> str:
    if night_verdict.sheet:
        return "That is from the club's sheet."
    predicted = night_verdict.predicted_average
    return f"I had predicted {format_score(predicted)}." if predicted else f"It was {TOO_NEW_TEXT}."


def _format_revealed_rating(rating: RevealedRating) -> str:
    note = rating.note and f"“{escape_note(rating.note, MAX_DISPLAYED_NOTE_LENGTH)}”"
    rated_before_text = "Had rated it before" if rating.was_rated_before else None
    prediction_text = f"Predicted {format_score(rating.predicted)}" if rating.predicted else None
    return join_lines(
        f"{escape_markdown(rating.name, 50)} **{format_stars(rating.stars)}**",
        format_subtext(join_with_dots(prediction_text, rated_before_text, note)),
    )


def _list_residuals(ratings: list[RevealedRating]) -> list[tuple[float, str]]:
    """Return `(actual - predicted stars, member name)` for each predicted first rating."""
    return [
        (rating.prediction_error, rating.name)
        for rating in ratings
        if rating.prediction_error is not None
    ]


def _describe_largest_residual(night_verdict: Verdict) -> str | None:
    residuals = _list_residuals(night_verdict.ratings)
    if not residuals:
        return None
    residual, name = max(residuals, key=lambda pair: abs(pair[0]))
    if abs(residual) <= NEGLIGIBLE_RESIDUAL_STARS:
        rating_noun = "rating" if len(residuals) == len(night_verdict.ratings) else "first rating"
        return f"No surprises: every {rating_noun} was as predicted."
    direction = "above" if residual > 0 else "below"
    return (
        f"**Biggest surprise:** {escape_markdown(name, 50)}, "
        f"{format_score(abs(residual))} {direction} prediction."
    )


def _build_residual_panel(residuals: list[tuple[float, str]]) -> Panel:
    sorted_residuals = sorted(residuals, reverse=True)
    max_magnitude = max(abs(residual) for residual, _ in sorted_residuals)
    bars = [
        Bar(name, residual, format_signed(residual, 1), abs(residual) == max_magnitude)
        for residual, name in sorted_residuals
    ]
    return Panel("Actual against predicted", bars, 1.5, ("lower", "higher"))


def build_history_card(page: Page[Verdict]) -> Card:
    if not page.items:
        return Card("This club has had no nights yet. Plan one with `/night plan`.")
    film_options = {
        str(night_verdict.night.id): format_film_label(night_verdict.night.film)
        for night_verdict in page.items
        if night_verdict.night.film
    }
    return Card(
        "## Past nights",
        join_lines(*map(_format_past_night, page.items)),
        format_subtext(format_page_position(page.position)),
        build_menu("See a verdict…", ShowVerdict(), film_options),
        build_row(*build_page_buttons(ShowHistory(), page.position)),
    )


def _format_past_night(night_verdict: Verdict) -> str:
    assert night_verdict.night.film
    rating_count_text = (
        format_count(night_verdict.rating_count, "rating")
        if night_verdict.rating_count or not night_verdict.average
        else None
    )
    return join_lines(
        join_with_dots(
            f"**{format_film_title(night_verdict.night.film)}**",
            format_score(night_verdict.average) if night_verdict.average else None,
        ),
        format_subtext(
            join_with_dots(
                _format_night_date(night_verdict), rating_count_text, _format_picker(night_verdict)
            )
        ),
    )
