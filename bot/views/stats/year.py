"""The /year cards: the year in review and its poster tiles, and the annual offer to show it."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace

from discord import ButtonStyle

from bot.actions.clubs import SetSharing
from bot.actions.stats import ShowYear
from bot.views.card import Card, Part, build_button, build_image, build_row, build_share_button
from bot.views.formatters import format_mention
from bot.views.predictions.bias import describe_harshness
from bot.views.stats.poster import Poster, Tile, assign_name_placeholders, draw_poster
from bot.views.text import (
    escape_markdown,
    format_count,
    format_film_label,
    format_score,
    format_subtext,
    join_lines,
    join_with_dots,
    truncate_text,
)
from core.models.ratings import MAX_VIEWINGS_PER_DAY
from core.models.requester import Requester
from core.recommend.rounding import round_half_up
from core.services.stats.highlights import RatedFilm
from core.services.stats.offers import YearOffer
from core.services.stats.years import FIRST_YEAR, YearReview

NO_NIGHTS_HINT = (
    "`/night plan` plans one, `/night record` adds one that has been, "
    "and `/manage import-sheet` brings in the club's sheet."
)
_MAX_NAME_LENGTH = 40


def build_year_offer_card(offer: YearOffer) -> Card:
    ping_ids = [offer.organiser_id] if offer.organiser_id else []
    question = f"{format_mention(ping_ids[0])}, would you" if ping_ids else "Would you"
    return Card(
        join_lines(
            f"### The club's {offer.year} is ready",
            f"{question} like to see the year in review? Only you see it, until you share it.",
        ),
        build_row(build_button(f"Show {offer.year}", ShowYear(offer.year), ButtonStyle.primary)),
        ping=ping_ids,
    )


def build_empty_year_card(year: YearReview, requester: Requester) -> Card:
    if year.profile is None:
        message = f"This club had no nights with a date in {year.year}. {NO_NIGHTS_HINT}"
    elif year.profile.is_reader:
        message = f"I know of no film that you watched in {year.year}."
    else:
        message = (
            "This club sees no film that "
            f"{escape_markdown(year.profile.name)} watched in {year.year}."
        )
    return Card(message, _format_excluded_count(year), _build_navigation_row(year, requester))


def build_partly_hidden_card(action: ShowYear, film_count: int, visible_count: int) -> Card:
    return Card(
        f"This club sees {visible_count:,} of your "
        f"{format_count(film_count, 'film')} of {action.year}, and a shared "
        "year holds only those. For all of them, share your ratings and give `/year` again.",
        build_row(
            build_button(
                "Share all my ratings here", SetSharing(everything=True), ButtonStyle.primary
            ),
            build_button(f"Post it with {visible_count:,}", replace(action, confirmed=True))
            if visible_count
            else None,
        ),
    )


async def build_year_card(
    year: YearReview, requester: Requester, club_name: str, *, shared: bool
) -> Card:
    name = year.profile.name if year.profile else club_name
    tiles = [
        *_iter_film_tiles(year),
        *_iter_people_tiles(year),
        *_iter_director_and_accuracy_tiles(year),
    ]
    totals = {
        "film": year.film_count,
        "hour": int(round_half_up(year.hours)),
        "rating": year.rating_count,
    }
    poster = Poster(truncate_text(name, 100), year.year, totals, year.monthly_counts, tiles)
    placeholders = await asyncio.to_thread(assign_name_placeholders, poster)
    png = await asyncio.to_thread(draw_poster, poster, placeholders)
    summary = (
        f"{format_count(year.film_count, 'film')} in about "
        f"{format_count(int(round_half_up(year.hours)), 'hour')}"
    )
    tile_descriptions = " ".join(
        f"{tile.heading}: {tile.joined_names}, {tile.detail}." for tile in tiles
    )
    image, file = build_image(
        png, f"{year.year}: {summary}. {tile_descriptions}", f"{year.year}.png"
    )
    subject = (
        "The club"
        if not year.profile
        else "You"
        if year.profile.is_reader
        else escape_markdown(name)
    )
    return Card(
        f"## {subject} watched {format_count(year.film_count, 'film')} in {year.year}",
        image,
        format_subtext(
            join_with_dots(
                *(
                    f"{placeholder} {escape_markdown(text, 80)}"
                    for text, placeholder in placeholders.items()
                )
            )
        ),
        join_lines(*map(_format_tile, tiles)),
        format_subtext(
            "A long record outranks a short one" if len(year.directors) > 1 or year.picker else None
        ),
        _format_excluded_count(year),
        None if shared else _build_navigation_row(year, requester),
        files=[file],
    )


def _format_tile(tile: Tile) -> str:
    return (
        f"**{tile.heading}:** {escape_markdown(tile.joined_names, 140)} · "
        f"{escape_markdown(tile.detail, 160)}"
    )


def _format_excluded_count(year: YearReview) -> str | None:
    if not year.omitted_count:
        return None
    films = format_count(year.omitted_count, "film")
    return format_subtext(
        f"Not counted: {films} entered over {MAX_VIEWINGS_PER_DAY} to a day, as in an import"
    )


def _build_navigation_row(year: YearReview, requester: Requester) -> Part:
    person_id = year.profile.person_id if year.profile else None
    year_number = year.year
    switch_button = build_button("My year", ShowYear(year_number, requester.person_id))
    if year.profile:
        switch_button = build_button("The club's year", ShowYear(year_number))
    return build_row(
        build_share_button(
            ShowYear(year_number, person_id), in_club=requester.is_in_club and year.film_count > 0
        ),
        switch_button if requester.is_in_club else None,
        build_button(str(year_number - 1), ShowYear(year_number - 1, person_id))
        if year_number > FIRST_YEAR
        else None,
        build_button(str(year_number + 1), ShowYear(year_number + 1, person_id))
        if year.is_over
        else None,
    )


def _iter_film_tiles(year: YearReview) -> Iterator[Tile]:
    def build_rating_tile(heading: str, rated_film: RatedFilm) -> Tile:
        count_suffix = "" if year.profile else f" from {format_count(rated_film.count, 'rating')}"
        return Tile(
            heading,
            [format_film_label(rated_film.film, 60)],
            format_score(rated_film.stars) + count_suffix,
        )

    if year.best_and_worst:
        best, worst = year.best_and_worst
        yield build_rating_tile("Best film" if year.profile else "Best night", best)
        yield build_rating_tile("Worst film" if year.profile else "Worst night", worst)
    if division := year.divisive_film:
        spread = f"from {division.min_stars:g}★ to {division.max_stars:g}★"
        yield Tile("Most divisive", [format_film_label(division.film, 60)], spread)
    if dissent := year.outlier_rating:
        names = [format_film_label(dissent.film, 60)]
        others_label = "most people" if year.profile else "the others"
        detail = f"{dissent.stars:g}★, {others_label} {format_score(dissent.others_mean)}"
        dissenter_names = [] if year.profile else [truncate_text(dissent.name, _MAX_NAME_LENGTH)]
        yield Tile("Boldest dissent", [*dissenter_names, *names], detail, conjunction="on")


def _iter_people_tiles(year: YearReview) -> Iterator[Tile]:
    if picker := year.picker:
        if year.profile:
            yield Tile(
                "Picks for the club",
                [format_count(picker.count, "film")],
                f"rated {format_score(picker.value)}",
            )
        else:
            detail = f"{format_score(picker.value)} over {format_count(picker.count, 'pick')}"
            yield Tile("Best picker", [truncate_text(picker.name, _MAX_NAME_LENGTH)], detail)
    if pair := year.closest_pair:
        names = [
            truncate_text(name, _MAX_NAME_LENGTH) for name in (pair.first_name, pair.second_name)
        ]
        difference_text = (
            f"{format_score(pair.mean_difference)} apart on {format_count(pair.count, 'film')}"
        )
        yield (
            Tile("Closest member", names[1:], difference_text)
            if year.profile
            else Tile("Closest pair", names, difference_text)
        )
    if year.bias_extremes:
        harshest, kindest = year.bias_extremes
        headings = {
            "Harshest" if harshest.bias < 0 else "Least generous": harshest,
            "Most generous" if kindest.bias > 0 else "Least harsh": kindest,
        }
        for heading, member_bias in headings.items():
            yield Tile(
                heading,
                [truncate_text(member_bias.name, _MAX_NAME_LENGTH)],
                _describe_bias(member_bias.bias),
            )
    if year.bias is not None:
        yield Tile(
            "As a rater", [describe_harshness(year.bias).capitalize()], _describe_bias(year.bias)
        )


def _iter_director_and_accuracy_tiles(year: YearReview) -> Iterator[Tile]:
    for heading, director in zip(("Favourite director", "Runner-up"), year.directors, strict=False):
        detail = f"{format_score(director.average)} over {format_count(director.count, 'film')}"
        yield Tile(
            heading, [truncate_text(name, _MAX_NAME_LENGTH) for name in director.names[:2]], detail
        )
    if accuracy := year.accuracy:
        accuracy_detail = f"{accuracy.within_half_star_count:,} of {accuracy.count:,} within ½★"
        yield Tile(
            "Predictions",
            [f"{format_score(accuracy.mean_absolute_error)} off on average"],
            accuracy_detail,
        )


def _describe_bias(bias: float) -> str:
    if not round_half_up(bias, 1):
        return "level with most people"
    return f"{format_score(abs(bias))} {'above' if bias > 0 else 'below'} most people"
