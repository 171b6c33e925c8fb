"""The /manage commands, which require the Manage Server permission."""

import discord
from discord import app_commands
from discord.app_commands import Range

from bot.actions.clubs import (
    ChooseRemovedFilm,
    ListRemovedFilms,
    RemoveFilm,
    RemoveMember,
    RenameFilm,
    RestoreFilm,
)
from bot.actions.sheets import ShowSheet
from bot.interactions.context import InteractionContext
from bot.interactions.cooldowns import worker_job_cooldown
from bot.interactions.film_picking import resolve_film_and_run
from bot.interactions.options import AddedFilmText
from bot.interactions.routing import BaseCog, handle_action, handle_command
from bot.interactions.uploads import download_attachment
from bot.views.card import build_notice_card
from bot.views.clubs import manage as views
from bot.views.sheets.preview import build_sheet_help_card
from bot.views.text import format_film_title
from core.errors import ErrorCode, MatineeError
from core.services.catalogue.films import MAX_TITLE_LENGTH
from core.services.catalogue.moderation import ModerationService
from core.services.clubs.privacy import PrivacyService
from core.services.sheets.sheets import SheetService


class ManageCog(BaseCog):
    # A server can override `default_permissions`, so each handler checks the permission again.
    manage = app_commands.Group(
        name="manage",
        description="Look after this club",
        guild_only=True,
        default_permissions=discord.Permissions(manage_guild=True),
    )

    @manage.command(
        name="remove-member", description="Take a member and their ratings out of the club"
    )
    @app_commands.describe(member="They keep their ratings, but the club stops seeing them")
    @handle_command
    async def remove_member(self, ctx: InteractionContext, member: discord.User) -> None:
        await self.handle_remove_member(ctx, RemoveMember(member.id))

    @handle_action
    async def handle_remove_member(self, ctx: InteractionContext, action: RemoveMember) -> None:
        ctx.require_manager()
        privacy_service, membership = (
            PrivacyService(self.resources),
            (ctx.requester.club_id, action.person_id),
        )
        if not action.confirmed:
            await ctx.show(
                views.build_member_removal_confirmation(
                    action, await privacy_service.count_participation(*membership)
                )
            )
        elif await privacy_service.leave_club(*membership):
            await ctx.show(views.build_member_removed_card(action))
        else:
            raise MatineeError("That person is not a member of this club.", ErrorCode.NOT_A_MEMBER)

    @manage.command(name="rename-film", description="Correct a film that was typed in by hand")
    @app_commands.describe(
        film="The hand-typed film", title="Its right title", year="Its right year"
    )
    @handle_command
    async def rename_film(
        self,
        ctx: InteractionContext,
        film: AddedFilmText,
        title: Range[str, 1, MAX_TITLE_LENGTH],
        year: int | None = None,
    ) -> None:
        ctx.require_manager()
        # A rename moves every member's ratings, which the "Wrong film?" button could not revert.
        action = RenameFilm(title=title, year=year)
        await resolve_film_and_run(ctx, film, action, may_add=False, correctable=False)

    @handle_action
    async def handle_rename_film(self, ctx: InteractionContext, action: RenameFilm) -> None:
        ctx.require_manager()
        film = await ModerationService(self.resources).rename_film(
            ctx.requester, action.film_id, action.title, action.year
        )
        await ctx.show(build_notice_card(f"Renamed to **{format_film_title(film)}**."))

    @manage.command(name="remove-film", description="Take a hand-typed film out of the club")
    @app_commands.describe(film="The hand-typed film")
    @handle_command
    async def remove_film(self, ctx: InteractionContext, film: AddedFilmText) -> None:
        ctx.require_manager()
        # The confirmation shows the film's title, so the "Wrong film?" button is unnecessary.
        await resolve_film_and_run(ctx, film, RemoveFilm(), may_add=False, correctable=False)

    @handle_action
    async def handle_remove_film(self, ctx: InteractionContext, action: RemoveFilm) -> None:
        ctx.require_manager()
        moderation_service = ModerationService(self.resources)
        if action.confirmed:
            card = views.build_film_removed_card(
                await moderation_service.remove_film(ctx.requester, action.film_id)
            )
        else:
            card = views.build_film_removal_confirmation(
                *await moderation_service.preview_removal(ctx.requester, action.film_id)
            )
        await ctx.show(card)

    @manage.command(name="restore-film", description="Bring a removed film back into the club")
    @handle_command
    async def restore_film(self, ctx: InteractionContext) -> None:
        await self.handle_list_removed_films(ctx, ListRemovedFilms())

    @handle_action
    async def handle_list_removed_films(
        self, ctx: InteractionContext, action: ListRemovedFilms
    ) -> None:
        ctx.require_manager()
        page = await ModerationService(self.resources).list_removed_films(
            ctx.requester, action.page
        )
        await ctx.show(views.build_removed_films_card(page))

    @handle_action
    async def handle_choose_removed_film(
        self, ctx: InteractionContext, action: ChooseRemovedFilm
    ) -> None:
        await self.handle_restore_film(ctx, RestoreFilm(int(ctx.selected_values[0])))

    @handle_action
    async def handle_restore_film(self, ctx: InteractionContext, action: RestoreFilm) -> None:
        ctx.require_manager()
        film = await ModerationService(self.resources).restore_film(ctx.requester, action.film_id)
        await ctx.show(build_notice_card(f"**{format_film_title(film)}** is back in the club."))

    @manage.command(name="import-sheet", description="Bring in the club's past from its sheet")
    @app_commands.describe(file="The workbook or CSV file. Leave it out to undo, or to match names")
    @worker_job_cooldown
    @handle_command
    async def import_sheet(
        self, ctx: InteractionContext, file: discord.Attachment | None = None
    ) -> None:
        ctx.require_manager()
        sheet_service = SheetService(self.resources)
        if file is None:
            await ctx.send(
                build_sheet_help_card(await sheet_service.list_recent_sheets(ctx.requester))
            )
            return
        data, channel_id = await download_attachment(ctx, file), ctx.interaction.channel_id or 0
        sheet_id = await sheet_service.begin_import(ctx.requester, channel_id, file.filename, data)
        await ctx.bot.router.run_action(ctx, ShowSheet(sheet_id))
