"""The /recommend card: one page of recommendations, with buttons for each film."""

from dataclasses import replace

from discord import ButtonStyle

from bot.actions.predictions import (
    MarkPick,
    OpenRatePick,
    Recommend,
    ShowMoreRecommendations,
    StartQuickRate,
)
from bot.views.card import Card, Part, build_button, build_row, build_share_button
from bot.views.filters import describe_filters
from bot.views.predictions.baselines import describe_out_of_range
from bot.views.predictions.reasons import describe_club_average, describe_reason
from bot.views.ratings.lists import LIST_LABELS
from bot.views.text import (
    format_decimal,
    format_film_facts,
    format_film_title,
    format_prediction,
    format_profile_name,
    format_signed,
    format_stars,
    format_subtext,
    join_lines,
)
from core.catalogue.film import Film
from core.models.ratings import Mark
from core.recommend.methods import Method
from core.recommend.ranking.member_ranking import RankingMode
from core.services.predictions.recommendations import (
    Recommendation,
    RecommendationPage,
    RecommendationQuery,
)

MODE_LABELS = {
    RankingMode.BEST_BETS: "Best bets",
    RankingMode.HIDDEN_GEMS: "Hidden gems",
    RankingMode.CLUB_FAVOURITES: "Club favourites",
    RankingMode.NEW_RELEASES: "New releases",
    RankingMode.WATCHLIST: "Watchlist picks",
}
NEWCOMER_RATING_THRESHOLD = 5
_UNKNOWN_GENRES_WARNING = (
    "I don't know that film's genres, so these may have little in common with it"
)


def build_recommendations_card(
    recommendations: RecommendationPage,
    action: Recommend,
    *,
    in_club: bool,
    status_text: str | None = None,
    warning: str | None = None,
) -> Card:
    is_newcomer = (
        recommendations.profile.is_reader
        and len(recommendations.profile.member.history) < NEWCOMER_RATING_THRESHOLD
    )
    pick_parts = [
        part
        for pick in recommendations.recommendations
        for part in _build_pick_parts(recommendations, pick, action)
    ]
    # The More button is always present: other handlers read the query from its custom id.
    next_page_action = ShowMoreRecommendations(
        action.film_id, action.query, action.page, pages_id=action.pages_id
    )
    controls = build_row(
        build_button("Back", replace(action, page=action.page - 1)) if action.page else None,
        build_button(
            "More", next_page_action, ButtonStyle.primary, enabled=recommendations.has_more
        ),
        build_share_button(action, in_club=in_club) if recommendations.recommendations else None,
        build_button("Quick rate", StartQuickRate(), ButtonStyle.success) if is_newcomer else None,
    )
    return Card(
        join_lines(
            _format_heading(recommendations, action.query),
            warning,
            format_subtext(describe_filters(action.query.filters, recommendations.topic_name)),
            None if recommendations.is_seed_comparable else format_subtext(_UNKNOWN_GENRES_WARNING),
            format_subtext(
                describe_out_of_range(
                    action.query.method,
                    *(pick.estimate.stars for pick in recommendations.recommendations),
                )
            ),
            "I hardly know your taste yet. **Quick rate** a few films to make this list yours."
            if is_newcomer and action.query.method is Method.TASTE
            else None,
        ),
        *(pick_parts or [_describe_empty_result(action.query)]),
        status_text,
        None if action.shared else controls,
    )


def format_moved_to_list(film: Film, mark: Mark) -> str:
    return format_subtext(
        f"{format_film_title(film)} is now under “{LIST_LABELS[mark]}” in `/watchlist`."
    )


def _format_heading(recommendations: RecommendationPage, query: RecommendationQuery) -> str:
    like_suffix = (
        f", like {format_film_title(recommendations.seed_film)}"
        if recommendations.seed_film
        else ""
    )
    method_suffix = "" if query.method is Method.TASTE else f" ({query.method})"
    return (
        f"## {MODE_LABELS[query.mode]} for "
        f"{format_profile_name(recommendations.profile)}{like_suffix}{method_suffix}"
    )


def _describe_empty_result(query: RecommendationQuery) -> str:
    if query.method is not Method.TASTE:
        return "Nothing fits. This method knows only the films that have been rated here."
    if query.mode is RankingMode.CLUB_FAVOURITES:
        return "Nothing fits. Club favourites are films that other members have rated well."
    if query.mode is RankingMode.WATCHLIST:
        return "Nothing more on your watchlist fits. `/watchlist add:` puts films there."
    return "Nothing more fits. Try fewer filters."


def _build_pick_parts(
    recommendations: RecommendationPage, pick: Recommendation, action: Recommend
) -> list[Part]:
    film = pick.film
    prediction_text = f"{format_decimal(pick.estimate.stars, 2)}★"
    if action.query.method is Method.TASTE:
        prediction_text = format_prediction(
            None if pick.evidence.is_insufficient else pick.estimate.stars
        )
    text = join_lines(
        f"**{format_film_title(film)}** · {prediction_text}",
        format_subtext(format_film_facts(film, pick.evidence.facts)),
        format_subtext(_describe_pick_reason(recommendations, pick, action.query)),
    )
    if action.shared:
        return [text]
    is_on_watchlist = pick.is_on_watchlist
    return [
        text,
        build_row(
            build_button("Rate", OpenRatePick(film.id)),
            build_button("Seen it", MarkPick(film.id, Mark.SEEN)),
            build_button(
                "Watchlist ✓" if is_on_watchlist else "Watchlist",
                MarkPick(film.id, Mark.WATCHLIST, is_marked=not is_on_watchlist),
                ButtonStyle.success if is_on_watchlist else ButtonStyle.secondary,
            ),
            build_button("Not interested", MarkPick(film.id, Mark.DISMISSED)),
        ),
    ]


def _describe_pick_reason(
    recommendations: RecommendationPage, pick: Recommendation, query: RecommendationQuery
) -> str:
    person_name = format_profile_name(recommendations.profile)
    if pick.requester_stars:
        return f"A rewatch: {person_name} gave it {format_stars(pick.requester_stars)}"
    if query.method is not Method.TASTE:
        return f"Rated {format_signed(pick.estimate.film_bias)} against the average here"
    if (
        pick.evidence.club_count
        and query.mode is RankingMode.CLUB_FAVOURITES
        and not recommendations.seed_film
    ):
        return describe_club_average(pick.evidence)
    return describe_reason(pick.reason, pick.evidence, recommendations.profile)
