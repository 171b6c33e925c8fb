"""The /night commands. Each resolves its night and runs the same action as the matching button."""

import discord
from discord import app_commands
from discord.app_commands import Range

from bot.actions.nights import (
    CancelNight,
    EditNight,
    PickNightFilm,
    PlanNight,
    PreviewMove,
    RecordNight,
    Reveal,
    ShowHistory,
    SkipNight,
)
from bot.cogs.clubs.night_options import NIGHT_OPTIONS, parse_plan_changes
from bot.cogs.nights.buttons import resolve_night_and_run
from bot.interactions.context import InteractionContext
from bot.interactions.film_picking import resolve_film_and_run
from bot.interactions.filter_options import parse_theme_options
from bot.interactions.options import FilmText, add_id_option
from bot.interactions.routing import BaseCog, handle_command
from bot.interactions.shared_options import add_options
from bot.views.nights import planning
from bot.views.nights.planning import MAX_TIME_TEXT_LENGTH
from core.models.nights import NightTransition
from core.services.clubs.night_options import apply_plan_options
from core.services.clubs.settings import ClubSettingsService
from core.services.nights.date_polls import DatePollService
from core.services.nights.nights import NightService
from core.services.nights.recording import NightRecordingService

WHEN_HELP = "friday 8pm, tomorrow 20:30, 24 Oct 7pm…"


async def _get_night_labels(ctx: InteractionContext) -> dict[int, str]:
    nights = await NightService(ctx.resources).list_unfinished_nights(ctx.requester.scope_id)
    return {night.id: planning.format_night_label(night) for night in nights}


_night_option = add_id_option("night", "Which night, if there are several", _get_night_labels)


class NightCog(BaseCog):
    night = app_commands.Group(name="night", description="Movie nights", guild_only=True)

    @night.command(description="Plan a movie night. You see how it was read first")
    @app_commands.describe(
        when="friday 8pm, or several to vote on: friday 8pm or saturday 7pm",
        film="Skip the vote and show this film",
        name="What to call it",
    )
    @add_options(NIGHT_OPTIONS)
    @handle_command
    async def plan(
        self,
        ctx: InteractionContext,
        /,
        when: Range[str, 1, MAX_TIME_TEXT_LENGTH],
        film: FilmText | None = None,
        name: Range[str, 1, 60] | None = None,
        **options: object,
    ) -> None:
        default_plan = (
            await ClubSettingsService(self.resources).get_settings(ctx.requester.club_id)
        ).night
        plan = apply_plan_options(
            default_plan,
            name=name,
            theme=parse_theme_options(ctx, options),
            **parse_plan_changes(options),
        )
        action = PlanNight(time_text=when, plan=plan)
        await (
            resolve_film_and_run(ctx, film, action)
            if film
            else ctx.bot.router.run_action(ctx, action)
        )

    @night.command(description="Change a night's options, and those of the rest of its series")
    @_night_option
    @add_options(NIGHT_OPTIONS)
    @handle_command
    async def edit(
        self, ctx: InteractionContext, /, night: int | None = None, **options: object
    ) -> None:
        changes = parse_plan_changes(options)
        repeat, voting = changes.pop("repeat", None), changes.pop("voting", None)
        action = EditNight(night or 0, repeat, voting, changes, parse_theme_options(ctx, options))
        await resolve_night_and_run(ctx, action, NightTransition.EDIT)

    @night.command(name="list", description="The nights that are coming up")
    @handle_command
    async def list_nights(self, ctx: InteractionContext) -> None:
        nights = await NightService(self.resources).list_unfinished_nights(ctx.requester.club_id)
        date_polls = await DatePollService(self.resources).list_open_date_polls(
            ctx.requester.club_id
        )
        await ctx.send(planning.build_night_list_card(nights, date_polls))

    @night.command(description="Past nights, and what the club made of each film")
    @handle_command
    async def history(self, ctx: InteractionContext) -> None:
        await ctx.bot.router.run_action(ctx, ShowHistory())

    @night.command(description="Add a night that happened without me, and ask for its ratings")
    @app_commands.describe(
        film="Start typing its title",
        when="yesterday, last friday, 24 Oct 2024…",
        picked_by="Whose turn it was",
    )
    @handle_command
    async def record(
        self,
        ctx: InteractionContext,
        film: FilmText,
        when: Range[str, 1, MAX_TIME_TEXT_LENGTH],
        picked_by: discord.User | None = None,
    ) -> None:
        start = await NightRecordingService(self.resources).parse_day(ctx.requester, when)
        action = RecordNight(start=start, picker_id=picked_by.id if picked_by else None)
        # The preview shows the film's title, so the "Wrong film?" button is unnecessary.
        await resolve_film_and_run(ctx, film, action, correctable=False)

    @night.command(description="Name a night's film, on your turn or as its organiser")
    @app_commands.describe(film="Start typing its title")
    @_night_option
    @handle_command
    async def pick(self, ctx: InteractionContext, film: FilmText, night: int | None = None) -> None:
        # Check permission first, so that a member who cannot pick is not asked to choose a film.
        await NightService(self.resources).list_eligible_nights(
            ctx.requester, NightTransition.PICK, night
        )
        await resolve_film_and_run(ctx, film, PickNightFilm(night_id=night or 0))

    @night.command(description="Move a night to another time")
    @app_commands.describe(when=WHEN_HELP)
    @_night_option
    @handle_command
    async def move(
        self,
        ctx: InteractionContext,
        when: Range[str, 1, MAX_TIME_TEXT_LENGTH],
        night: int | None = None,
    ) -> None:
        await resolve_night_and_run(ctx, PreviewMove(night or 0, when), NightTransition.RESCHEDULE)

    @night.command(description="Skip one of a regular night's dates")
    @_night_option
    @handle_command
    async def skip(self, ctx: InteractionContext, night: int | None = None) -> None:
        await resolve_night_and_run(ctx, SkipNight(night or 0), NightTransition.SKIP)

    @night.command(description="Cancel a night. Its film goes back to the backlog")
    @_night_option
    @handle_command
    async def cancel(self, ctx: InteractionContext, night: int | None = None) -> None:
        await resolve_night_and_run(ctx, CancelNight(night or 0), NightTransition.CANCEL)

    @night.command(description="Reveal a night's sealed ratings now")
    @_night_option
    @handle_command
    async def reveal(self, ctx: InteractionContext, night: int | None = None) -> None:
        await resolve_night_and_run(ctx, Reveal(night or 0), NightTransition.REVEAL)
