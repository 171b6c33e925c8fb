"""The /nominate and /backlog commands."""

from discord import app_commands
from discord.app_commands import Range

from bot.actions.polls import Nominate, PruneBacklog, ShowBacklog, WithdrawNominations
from bot.actions.predictions import NominatePick
from bot.interactions.context import InteractionContext
from bot.interactions.film_picking import resolve_film_and_run
from bot.interactions.options import FilmText
from bot.interactions.routing import BaseCog, handle_action, handle_command
from bot.views.card import build_notice_card
from bot.views.polls import backlog as views
from bot.views.text import format_count, format_film_title, truncate_text
from core.services.polls.backlog import MAX_PITCH_LENGTH, BacklogService


class BacklogCog(BaseCog):
    @app_commands.command(description="Put a film forward for the club's next polls")
    @app_commands.guild_only()
    @app_commands.describe(
        film="Start typing its title", pitch="Why watch it? It goes on the ballot"
    )
    @handle_command
    async def nominate(
        self,
        ctx: InteractionContext,
        film: FilmText,
        pitch: Range[str, 1, MAX_PITCH_LENGTH] | None = None,
    ) -> None:
        await resolve_film_and_run(
            ctx, film, Nominate(pitch=truncate_text(pitch or "", 2 * MAX_PITCH_LENGTH) or None)
        )

    @handle_action
    async def handle_nominate_pick(self, ctx: InteractionContext, action: NominatePick) -> None:
        await self.handle_nominate(ctx, Nominate(int(ctx.selected_values[0])))

    @handle_action
    async def handle_nominate(self, ctx: InteractionContext, action: Nominate) -> None:
        film = await BacklogService(self.resources).nominate_film(
            ctx.requester, action.film_id, action.pitch
        )
        if ctx.is_on_private_card:  # Replace the answered "did you mean" prompt.
            await ctx.update(build_notice_card(f"Nominated **{format_film_title(film)}**."))
        facts = self.resources.active_dataset.current.catalogue.get_facts(film.id)
        await ctx.send(
            views.build_nominated_card(ctx.requester.name, film, facts, action.pitch), public=True
        )

    @app_commands.command(description="Browse the nominated films, or withdraw yours")
    @app_commands.guild_only()
    @handle_command
    async def backlog(self, ctx: InteractionContext) -> None:
        await self._show_backlog(ctx, 0)

    @handle_action
    async def handle_show_backlog(self, ctx: InteractionContext, action: ShowBacklog) -> None:
        await self._show_backlog(ctx, action.page)

    @handle_action
    async def handle_withdraw_nominations(
        self, ctx: InteractionContext, action: WithdrawNominations
    ) -> None:
        await BacklogService(self.resources).remove_nominations(
            ctx.requester, [*map(int, ctx.selected_values)]
        )
        await self._show_backlog(
            ctx, action.page, f"**Removed {format_count(len(ctx.selected_values), 'film')}.**"
        )

    @handle_action
    async def handle_prune_backlog(self, ctx: InteractionContext, action: PruneBacklog) -> None:
        if not action.confirmed:
            backlog_page = await BacklogService(self.resources).get_backlog_page(ctx.requester, 0)
            await ctx.show(views.build_prune_confirmation(backlog_page.prunable_count))
            return
        removed_count = await BacklogService(self.resources).prune_backlog(ctx.requester)
        await self._show_backlog(ctx, 0, f"**Removed {format_count(removed_count, 'film')}.**")

    async def _show_backlog(
        self, ctx: InteractionContext, page: int, status_text: str | None = None
    ) -> None:
        backlog_page = await BacklogService(self.resources).get_backlog_page(ctx.requester, page)
        await ctx.show(views.build_backlog_card(backlog_page, status_text))
