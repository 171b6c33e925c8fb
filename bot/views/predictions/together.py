"""The /together cards: recommendations for a group, and the member selection prompt."""

from collections.abc import Sequence

import discord
from discord import ButtonStyle, ui

from bot.actions.clubs import ShowPrivacy
from bot.actions.predictions import (
    ChooseGroupMembers,
    CreatePollFromPicks,
    NominatePick,
    StartQuickRate,
)
from bot.views.card import Card, Part, build_button, build_menu, build_row
from bot.views.filters import describe_filters
from bot.views.formatters import format_mentions, format_people_count
from bot.views.text import (
    escape_markdown,
    format_film_facts,
    format_film_label,
    format_film_title,
    format_prediction,
    format_score,
    format_subtext,
    join_lines,
    join_with_and,
    join_with_dots,
)
from core.member_names import ParsedMemberList
from core.recommend.ranking.group_ranking import GroupObjective
from core.services.predictions.groups import (
    MAX_GROUP_SIZE,
    GroupQuery,
    GroupRecommendation,
    GroupRecommender,
)

AIM_LABELS = {
    GroupObjective.FAIR: "Something for everyone",
    GroupObjective.AVERAGE: "Highest average",
}
MAX_LISTED_MEMBERS = 12


def build_ambiguous_members_card(member_list: ParsedMemberList, group_query: GroupQuery) -> Card:
    names = join_with_and(
        [
            f"“{escape_markdown(name, 40)}”"
            for name in member_list.unresolved_names[:MAX_LISTED_MEMBERS]
        ]
    )
    return Card(
        f"I cannot tell who is meant by {names}. Pick everyone who is watching with you.",
        _build_member_select_row(group_query, "Choose members…", member_list.person_ids),
    )


def _build_member_select_row(
    group_query: GroupQuery, placeholder: str, selected_ids: Sequence[int] = ()
) -> Part:
    user_select = ui.UserSelect[Card](
        custom_id=ChooseGroupMembers(group_query).encode(),
        placeholder=placeholder,
        max_values=MAX_GROUP_SIZE,
        default_values=[*map(discord.Object, dict.fromkeys(selected_ids))][:MAX_GROUP_SIZE],
    )
    return build_row(user_select)


def build_group_picks_card(
    group: GroupRecommender,
    group_picks: list[GroupRecommendation],
    group_query: GroupQuery,
    *,
    whole_club: bool,
    warning: str | None,
) -> Card:
    films = [pick.film for pick in group_picks]
    group_size = len(group.rater_ids) + group.omitted_count + len(group.non_rater_ids)
    group_label = "the club" if whole_club else format_people_count(group_size)
    return Card(
        join_lines(
            f"## {'New releases' if group_query.only_new else 'Films'} for {group_label}",
            warning,
            format_subtext(
                join_with_dots(
                    "From watchlists, most wanted first"
                    if group_query.from_watchlists
                    else AIM_LABELS[group_query.objective],
                    describe_filters(
                        group_query.filters, group.build_film_filter(group_query).topic_name
                    ),
                )
            ),
            format_subtext(_describe_prediction_basis(group, whole_club)),
        ),
        join_lines(*map(_format_pick, group_picks)) or _describe_empty_result(group_query),
        _format_rating_prompt(group.non_rater_ids),
        build_menu(
            "Nominate one…",
            NominatePick(),
            {str(film.id): format_film_label(film) for film in films},
        ),
        _build_member_select_row(group_query, "Films for you and…"),
        build_row(
            build_button(
                "Start a poll",
                CreatePollFromPicks(tuple(film.id for film in films)),
                ButtonStyle.primary,
            )
            if len(films) > 1
            else None,
            *(
                [
                    build_button("Quick rate", StartQuickRate()),
                    build_button("Share ratings", ShowPrivacy()),
                ]
                if group.non_rater_ids or not group.rater_ids
                else []
            ),
        ),
    )


def _describe_empty_result(group_query: GroupQuery) -> str:
    if group_query.from_watchlists:
        return (
            "Nothing fits on the watchlists that this club can see. `/watchlist add:` fills yours, "
            "which counts once you have rated a film here."
        )
    return "Nothing fits. Try fewer filters."


def _format_pick(pick: GroupRecommendation) -> str:
    return join_lines(
        f"**{format_film_title(pick.film)}** · {format_prediction(pick.display_average)}",
        format_subtext(format_film_facts(pick.film, pick.facts)),
        format_subtext(
            join_with_dots(
                None if pick.lacks_evidence else f"Lowest {format_score(pick.minimum)}",
                f"seen by {pick.seen_count or 'nobody'}",
                f"wanted by {pick.watchlist_count}" if pick.watchlist_count else None,
            )
        ),
    )


def _describe_prediction_basis(group: GroupRecommender, whole_club: bool) -> str:
    if not group.rater_ids:
        return "These are what most people like, until someone here rates a few films"
    if group.omitted_count:
        return f"Stars are the predicted average of the {len(group.rater_ids)} who have rated most"
    members_text = (
        format_people_count(len(group.rater_ids))
        if whole_club
        else format_mentions(group.rater_ids, MAX_LISTED_MEMBERS)
    )
    return f"Stars are the predicted average of {members_text}"


def _format_rating_prompt(unknown_ids: Sequence[int]) -> str | None:
    if not unknown_ids:
        return None
    return (
        f"I don't know the taste of {format_mentions(unknown_ids, MAX_LISTED_MEMBERS)} yet. "
        "Rate a few films, or share your ratings, to be counted."
    )
