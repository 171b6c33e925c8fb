"""Selection of candidate films for a ballot or for a picker's shortlist."""

from collections.abc import Collection
from dataclasses import replace

from core.models.nights import NightPlan
from core.models.polls import BallotEntry, Nomination, PollRules
from core.recommend.ranking.fairness import SEASON_NIGHT_COUNT, compute_fairness_weights
from core.recommend.ranking.filters import NO_FILTERS, Filters
from core.services.predictions.groups import GroupQuery, GroupRecommender, load_all_watchlists
from core.services.stats.night_table import build_revealed_stars
from core.storage.engine.database import Reader
from core.storage.queries.nights import past_nights
from core.storage.queries.polls import nominations, polls

MAX_SHORT_FILM_MINUTES = 40
COOLDOWN_POLL_COUNT = 8
"""The number of ballots that omit a losing suggestion, unless it is needed to fill them."""


async def select_candidate_entries(
    db: Reader,
    group: GroupRecommender,
    options: NightPlan | PollRules,
    count: int,
    excluded_ids: Collection[int] = (),
    *,
    nominator_id: int | None = None,
) -> list[BallotEntry]:
    """Return up to `count` ballot entries, in order of priority.

    The films on the most watchlists come first if `options.from_watchlists` is set, then
    nominations, then recommendations for `group`. With `nominator_id`, only that member's
    nominations are used.
    """
    if count <= 0:
        return []
    club_id, group_query = (
        group.context.requester.club_id,
        GroupQuery(filters=get_theme_filters(options)),
    )
    cooldown_ids = await polls.list_losing_suggestion_ids(db, club_id, COOLDOWN_POLL_COUNT)
    group = await _apply_fairness_weights(db, group)
    backlog = {
        backlog_entry.film: backlog_entry
        for backlog_entry in await nominations.list_backlog(db, club_id)
    }
    entries: list[BallotEntry] = []

    def list_used_ids() -> list[int]:
        return [*excluded_ids, *(entry.film.id for entry in entries)]

    if options.from_watchlists:
        group = await load_all_watchlists(db, group)
        for pick in group.score_films(group.rank_watchlist_films(group_query, count, excluded_ids)):
            nomination = backlog.pop(pick.film, None)
            entry = (
                _build_nominated_entry(nomination)
                if nomination
                else BallotEntry(pick.film, suggested=True)
            )
            entries.append(replace(entry, wanted=pick.watchlist_count))
    nominated_films = [
        film
        for film, backlog_entry in backlog.items()
        if film.id not in excluded_ids and nominator_id in (None, backlog_entry.person_id)
    ]
    entries += [
        _build_nominated_entry(backlog[film])
        for film in group.filter_films(nominated_films, group_query.filters)
    ]
    # A film on only one member's watchlist ranks after the nominations.
    entries.sort(key=lambda entry: entry.suggested and entry.wanted == 1)
    short_film_ids = _list_short_film_ids(group, group_query.filters)
    for skipped_ids in (cooldown_ids, []):
        if (free_slot_count := count - len(entries)) > 0:
            picks = group.recommend_films(
                group_query, free_slot_count, [*list_used_ids(), *skipped_ids, *short_film_ids]
            )
            entries += [BallotEntry(film, suggested=True) for film in picks]
    return entries[:count]


def get_theme_filters(options: NightPlan | PollRules) -> Filters:
    return options.theme.filters if options.theme else NO_FILTERS


def _list_short_film_ids(group: GroupRecommender, filters: Filters) -> list[int]:
    """Return the ids of the short films to exclude, as they are too short for a night.

    The list is empty if `filters` sets a maximum runtime below 60 minutes.
    """
    catalogue = group.context.dataset.catalogue
    minutes = catalogue.facts.columns.minutes
    is_short = (
        (minutes > 0) & (minutes <= MAX_SHORT_FILM_MINUTES) & (not 0 < filters.max_minutes < 60)
    )
    return [*catalogue.columns.ids[is_short].tolist()]


def _build_nominated_entry(nomination: Nomination) -> BallotEntry:
    return BallotEntry(
        nomination.film, nomination.person_id, from_backlog=True, pitch=nomination.pitch
    )


async def _apply_fairness_weights(db: Reader, group: GroupRecommender) -> GroupRecommender:
    """Return `group` with higher weights for members who liked the recent nights least."""
    if len(group.rater_ids) < 2:
        return group
    club_id = group.context.requester.club_id
    nights = await past_nights.list_past_nights_between(
        db, club_id, 0, group.now + 1, SEASON_NIGHT_COUNT, person_ids=group.rater_ids
    )
    stars = build_revealed_stars(
        dict(zip(group.rater_ids, group.members, strict=True)), group.rater_ids, nights
    )
    return replace(group, weights=compute_fairness_weights(stars))
