"""The /film card: a film's details, ratings and prediction."""

from dataclasses import replace

from discord import ButtonStyle

from bot.actions.catalogue import ShowFilm
from bot.actions.ratings import AddToWatchlist, OpenRateForm
from bot.views.card import (
    Card,
    Part,
    build_button,
    build_link_button,
    build_row,
    build_share_button,
)
from bot.views.catalogue.external_links import attach_poster, attach_tmdb_logo, build_film_urls
from bot.views.predictions.reasons import describe_evidence
from bot.views.text import (
    TOO_NEW_TEXT,
    escape_markdown,
    escape_note,
    format_count,
    format_film_facts,
    format_film_title,
    format_score,
    format_stars,
    format_subtext,
    join_lines,
    join_with_and,
)
from core.models.evidence import PredictionEvidence
from core.models.ratings import ClubRating
from core.services.catalogue.films import FilmReport
from core.sources.tmdb import Details

MAX_RATERS = 10
MAX_SYNOPSIS_LENGTH = 500
MAX_OWN_NOTE_LENGTH = 2_048
RATER_LINE_LENGTH = 250


def build_film_card(
    report: FilmReport, details: Details | None, action: ShowFilm, *, in_club: bool
) -> Card:
    film = report.film
    note = (
        f"> {escape_note(report.private_note, MAX_OWN_NOTE_LENGTH)}" if report.private_note else ""
    )
    return Card(
        _build_heading(report, details),
        join_lines(
            _describe_rating_or_prediction(report),
            note,
            _describe_club_average(report.club_ratings),
            _describe_community_ratings(report.evidence),
        ),
        # A card's text length is limited, so a long note reduces the number of raters listed.
        _format_club_ratings(
            report.club_ratings or [], MAX_RATERS - len(note) // RATER_LINE_LENGTH
        ),
        build_row(
            build_button("Rate", OpenRateForm(film.id, action.encode()), ButtonStyle.primary),
            build_button("Watchlist", AddToWatchlist(film.id)),
            build_share_button(action, in_club=in_club),
        ),
        build_row(*(build_link_button(site, url) for site, url in build_film_urls(film).items())),
        attach_tmdb_logo(format_subtext(details.credits)) if details else None,
    )


def _build_heading(report: FilmReport, details: Details | None) -> Part:
    facts = report.evidence.facts
    if details and not facts.minutes:
        facts = replace(facts, minutes=details.runtime)
    cast = [escape_markdown(name, 30) for name in report.cast]
    heading = join_lines(
        f"## {format_film_title(report.film)}",
        format_subtext(format_film_facts(report.film, facts)),
        format_subtext(f"With {join_with_and(cast)}") if cast else None,
    )
    premise = escape_markdown(facts.premise or "", MAX_SYNOPSIS_LENGTH)
    if details is None:
        return join_lines(heading, premise)
    providers = escape_markdown(", ".join(details.providers), 200)
    text = join_lines(
        heading,
        escape_markdown(details.synopsis, MAX_SYNOPSIS_LENGTH) or premise,
        f"**Streaming on** {providers}" if providers else None,
    )
    return attach_poster(text, details)


def _describe_rating_or_prediction(report: FilmReport) -> str | None:
    if report.own_stars is not None:
        return f"**You** gave it {format_stars(report.own_stars)}"
    if report.evidence.is_insufficient:
        return f"**Prediction** {TOO_NEW_TEXT}"
    if report.predicted_stars is None:
        return None
    return join_lines(
        f"**You** would give it about {format_score(report.predicted_stars)}",
        format_subtext(describe_evidence(report.evidence)),
    )


def _describe_club_average(ratings: list[ClubRating] | None) -> str | None:
    if not ratings:
        return None if ratings is None else "**Club** has no ratings to show yet"
    average = sum(rating.stars for rating in ratings) / len(ratings)
    return f"**Club** {format_score(average)} from {format_count(len(ratings), 'rating')}"


def _describe_community_ratings(evidence: PredictionEvidence) -> str:
    rating_count_text, critics = (
        format_count(evidence.community_count, "rating"),
        evidence.facts.critics,
    )
    return join_lines(
        f"**MovieLens** {format_score(evidence.community_mean)} from {rating_count_text}"
        if evidence.community_count
        else "**MovieLens** has no ratings of it that I know of",
        None if critics is None else f"**Critics** {critics}% liked it",
    )


def _format_club_ratings(ratings: list[ClubRating], limit: int) -> str:
    rating_lines = [
        f"{format_stars(rating.stars)} {escape_markdown(rating.name, 50)}"
        + (f": “{escape_note(rating.note, 140)}”" if rating.note else "")
        for rating in ratings[:limit]
    ]
    overflow_count = len(ratings) - len(rating_lines)
    return join_lines(
        *rating_lines, format_subtext(f"and {overflow_count:,} more") if overflow_count else None
    )
