"""The /help command."""

from discord import AppCommandType, app_commands

from bot.interactions.context import InteractionContext
from bot.interactions.routing import BaseCog, handle_command
from bot.views.catalogue.status import format_catalogue_status
from bot.views.clubs.help import build_help_card, list_next_steps
from core.services.catalogue.auto_update import AutoUpdateService
from core.services.catalogue.status import CatalogueStatusService
from core.services.clubs.onboarding import OnboardingService


class HelpCog(BaseCog):
    @app_commands.command(description="See what Matinee can do")
    @handle_command
    async def help(self, ctx: InteractionContext) -> None:
        status = None
        if ctx.requester.is_manager:
            summary = CatalogueStatusService(self.resources).get_summary()
            status = format_catalogue_status(
                summary, await AutoUpdateService(self.resources).describe_failure()
            )
        commands = self.bot.tree.get_commands(type=AppCommandType.chat_input)
        steps = list_next_steps(
            await OnboardingService(self.resources).get_progress(ctx.requester), ctx.requester
        )
        await ctx.send(
            build_help_card(
                {command.name: command.description for command in commands}, steps, status
            )
        )
