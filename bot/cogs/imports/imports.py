"""The /import command, and handlers to preview, apply and undo an import."""

import discord
from discord import app_commands

from bot.actions.imports import (
    AnswerTitle,
    ApplyImport,
    AskTitle,
    CancelImport,
    PickTitle,
    SetPerson,
    SetScale,
    ShowImport,
    UndoImport,
)
from bot.interactions.context import InteractionContext
from bot.interactions.cooldowns import worker_job_cooldown
from bot.interactions.routing import BaseCog, handle_action, handle_command
from bot.interactions.sharing import prompt_history_sharing
from bot.interactions.uploads import download_attachment
from bot.views.card import build_notice_card
from bot.views.diaries.diaries import build_follow_button
from bot.views.imports import imports as views
from bot.views.imports.questions import build_title_question_card
from core.formats.exports import feed, letterboxd
from core.services.diaries.diaries import DiaryService
from core.services.imports.imports import ImportService


class ImportCog(BaseCog):
    @app_commands.command(
        name="import", description="Bring your ratings from Letterboxd, IMDb, Trakt or a sheet"
    )
    @app_commands.describe(file="The export. Leave it out to see how to get one, or to undo")
    @worker_job_cooldown
    @handle_command
    async def import_file(
        self, ctx: InteractionContext, file: discord.Attachment | None = None
    ) -> None:
        import_service = ImportService(self.resources)
        if file is None:
            await ctx.send(
                views.build_import_help_card(
                    await import_service.list_undoable_imports(ctx.requester)
                )
            )
            return
        data = await download_attachment(ctx, file)
        await self.handle_show_import(
            ctx, ShowImport(await import_service.begin_import(ctx.requester, file.filename, data))
        )

    @handle_action
    async def handle_show_import(self, ctx: InteractionContext, action: ShowImport) -> None:
        summary = await ImportService(self.resources).preview_import(
            ctx.requester, action.import_id
        )
        guilds = map(self.bot.get_guild, summary.sharing_club_ids)
        club_names = [
            guild.name if guild and guild.name else "A server out of reach" for guild in guilds
        ]
        await ctx.show(views.build_import_preview_card(summary, club_names, action.page))

    @handle_action
    async def handle_set_person(self, ctx: InteractionContext, action: SetPerson) -> None:
        await ImportService(self.resources).set_person(
            ctx.requester, action.import_id, int(ctx.selected_values[0])
        )
        await self.handle_show_import(ctx, ShowImport(action.import_id))

    @handle_action
    async def handle_set_scale(self, ctx: InteractionContext, action: SetScale) -> None:
        await ImportService(self.resources).set_scale(
            ctx.requester, action.import_id, int(ctx.selected_values[0])
        )
        await self.handle_show_import(ctx, ShowImport(action.import_id))

    @handle_action
    async def handle_ask_title(self, ctx: InteractionContext, action: AskTitle) -> None:
        import_service = ImportService(self.resources)
        if question := await import_service.find_ambiguous_entry(
            ctx.requester, action.import_id, action.position
        ):
            await ctx.show(build_title_question_card(question, action.page))
        else:
            await self.handle_show_import(ctx, ShowImport(action.import_id))

    @handle_action
    async def handle_pick_title(self, ctx: InteractionContext, action: PickTitle) -> None:
        film_id = int(ctx.selected_values[0])
        await self.handle_answer_title(ctx, AnswerTitle(action.import_id, action.position, film_id))

    @handle_action
    async def handle_answer_title(self, ctx: InteractionContext, action: AnswerTitle) -> None:
        import_id, position = action.import_id, action.position
        await ImportService(self.resources).choose_film(
            ctx.requester, import_id, position, action.film_id
        )
        await self.handle_ask_title(ctx, AskTitle(import_id, position + 1))

    @handle_action
    async def handle_apply_import(self, ctx: InteractionContext, action: ApplyImport) -> None:
        summary = await ImportService(self.resources).apply_import(
            ctx.requester, action.import_id, overwrite=action.overwrite
        )
        card = views.build_imported_card(summary)
        is_letterboxd = summary.source in (letterboxd.SOURCE, feed.SOURCE)
        if is_letterboxd and await DiaryService(self.resources).can_suggest_following(
            ctx.requester
        ):
            card.add_button(build_follow_button())
        await ctx.show(card)
        await prompt_history_sharing(ctx)

    @handle_action
    async def handle_cancel_import(self, ctx: InteractionContext, action: CancelImport) -> None:
        await ImportService(self.resources).cancel_import(ctx.requester, action.import_id)
        await ctx.show(build_notice_card("Cancelled. Nothing was imported."))

    @handle_action
    async def handle_undo_import(self, ctx: InteractionContext, action: UndoImport) -> None:
        await ctx.show(
            views.build_import_undone_card(
                await ImportService(self.resources).undo_import(ctx.requester, action.import_id)
            )
        )
