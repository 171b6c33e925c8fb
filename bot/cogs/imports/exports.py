"""The /export command."""

from discord import app_commands
from discord.app_commands import Choice

from bot.interactions.context import InteractionContext
from bot.interactions.cooldowns import worker_job_cooldown
from bot.interactions.routing import BaseCog, handle_command
from bot.views.imports.exports import build_club_export_card, build_own_export_card
from core.services.imports.exports import ExportService

EXPORT_CHOICES = [
    Choice(name="My ratings, notes and lists", value="mine"),
    Choice(name="The ratings that this club can see (managers only)", value="club"),
]


class ExportCog(BaseCog):
    @app_commands.command(description="Download your ratings, notes and lists")
    @app_commands.describe(what="Yours (default), or the club's")
    @app_commands.choices(what=EXPORT_CHOICES)
    @worker_job_cooldown
    @handle_command
    async def export(self, ctx: InteractionContext, what: str = "mine") -> None:
        if what == "club":
            ctx.require_manager()
        # Defer first, because the upload can exceed Discord's timeout for the initial response.
        await ctx.defer()
        export_service = ExportService(self.resources)
        if what == "club":
            await ctx.send(
                build_club_export_card(await export_service.export_club_ratings(ctx.requester))
            )
        else:
            await ctx.send(
                build_own_export_card(await export_service.export_personal_data(ctx.requester))
            )
