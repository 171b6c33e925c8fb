"""The /stats card, with leaderboards for pickers, attendance and prediction error."""

from collections.abc import Callable

from bot.actions.stats import ShowYear
from bot.views.card import Card, build_button, build_row
from bot.views.stats.year import NO_NIGHTS_HINT
from bot.views.text import (
    escape_markdown,
    format_count,
    format_percent,
    format_score,
    format_subtext,
    join_lines,
)
from core.services.stats.boards import MIN_NIGHT_COUNT, MIN_PICK_COUNT, LeaderboardRow, Leaderboards


def build_leaderboards_card(leaderboards: Leaderboards) -> Card:
    if not leaderboards.night_count:
        return Card(f"This club has had no nights yet. {NO_NIGHTS_HINT}")
    if leaderboards.is_empty:
        return Card(
            "Nobody is on the boards yet. Members appear once they have rated at a night, or "
            "accepted their column of the club's sheet."
        )
    return Card(
        f"## The club after {format_count(leaderboards.night_count, 'night')}",
        _format_leaderboard(
            "Best pickers",
            leaderboards.pickers,
            lambda board_row: (
                f"{format_score(board_row.value)} over {format_count(board_row.count, 'pick')}"
            ),
        ),
        _format_leaderboard(
            "Most often there",
            leaderboards.attendance,
            lambda board_row: (
                f"{format_count(board_row.count, 'night')} ({format_percent(board_row.value)})"
            ),
        ),
        _format_leaderboard(
            "Hardest to predict",
            leaderboards.prediction_errors,
            lambda board_row: (
                f"{format_score(board_row.value)} off over {format_count(board_row.count, 'night')}"
            ),
        ),
        format_subtext(
            f"It takes {MIN_PICK_COUNT} picks, "
            f"or {MIN_NIGHT_COUNT} predicted nights, to be ranked. "
            "A long record outranks a short one."
        ),
        build_row(build_button("Year in review", ShowYear())),
    )


def _format_leaderboard(
    heading: str, rows: list[LeaderboardRow], format_value: Callable[[LeaderboardRow], str]
) -> str | None:
    ranking_lines = [
        f"{rank}. **{escape_markdown(board_row.name, 50)}** · {format_value(board_row)}"
        for rank, board_row in enumerate(rows, 1)
    ]
    return join_lines(f"### {heading}", *ranking_lines) if ranking_lines else None
