"""The /letterboxd commands and their buttons."""

from discord import app_commands

from bot.actions.diaries import (
    AnswerFilm,
    AskFilm,
    AskUsername,
    FollowDiary,
    OfferImport,
    PickFilm,
    RejectAccount,
    SetPosting,
    ShowDiary,
    SubmitUsername,
    UndoDiary,
)
from bot.interactions.context import InteractionContext
from bot.interactions.cooldowns import worker_job_cooldown
from bot.interactions.routing import BaseCog, handle_action, handle_command
from bot.interactions.sharing import prompt_history_sharing
from bot.views.card import build_notice_card
from bot.views.diaries import diaries as views
from bot.views.imports.imports import build_import_help_card
from core.services.diaries.diaries import DiaryService
from core.services.diaries.posts import NOT_FOLLOWING_MESSAGE, DiaryPostService


class DiaryCog(BaseCog):
    letterboxd = app_commands.Group(
        name="letterboxd", description="Have what you log on Letterboxd count here"
    )

    @letterboxd.command(description="Follow your Letterboxd diary")
    @app_commands.describe(username="Your name on Letterboxd, or a link to your profile")
    @worker_job_cooldown
    @handle_command
    async def follow(
        self, ctx: InteractionContext, username: app_commands.Range[str, 1, 200]
    ) -> None:
        await self._send_preview(ctx, username)

    @letterboxd.command(description="When your diary was last read, and any trouble")
    @handle_command
    async def status(self, ctx: InteractionContext) -> None:
        await self.handle_show_diary(ctx, ShowDiary())

    @letterboxd.command(description="Stop following your diary, and keep the ratings")
    @handle_command
    async def stop(self, ctx: InteractionContext) -> None:
        await DiaryService(self.resources).unfollow_diary(ctx.requester)
        account_id = await DiaryService(self.resources).find_former_account(ctx.requester)
        text = "I no longer follow your diary. Your ratings stay."
        await ctx.send(views.build_stopped_card(text, account_id))

    @handle_action
    async def handle_undo_diary(self, ctx: InteractionContext, action: UndoDiary) -> None:
        diary_service = DiaryService(self.resources)
        if action.confirmed:
            counts = await diary_service.undo_account(ctx.requester, action.account_id)
            await ctx.show(views.build_undone_card(counts))
        else:
            counts = await diary_service.count_ratings(ctx.requester, action.account_id)
            await ctx.show(views.build_undo_confirmation(action, counts))

    @handle_action
    async def handle_ask_username(self, ctx: InteractionContext, action: AskUsername) -> None:
        await ctx.open_form(views.build_username_form())

    @handle_action
    async def handle_submit_username(self, ctx: InteractionContext, action: SubmitUsername) -> None:
        await self._send_preview(ctx, ctx.form_values.get("username", ""))

    async def _send_preview(self, ctx: InteractionContext, username_text: str) -> None:
        await ctx.send(
            views.build_account_preview_card(
                await DiaryService(self.resources).preview_diary(ctx.requester, username_text)
            )
        )

    @handle_action
    async def handle_follow_diary(self, ctx: InteractionContext, action: FollowDiary) -> None:
        await DiaryService(self.resources).follow_diary(ctx.requester, action.username)
        await self.handle_show_diary(ctx, ShowDiary())
        await prompt_history_sharing(ctx)

    @handle_action
    async def handle_reject_account(self, ctx: InteractionContext, action: RejectAccount) -> None:
        await ctx.show(
            build_notice_card("Nothing was saved. Your name is in your profile's address.")
        )

    @handle_action
    async def handle_show_diary(self, ctx: InteractionContext, action: ShowDiary) -> None:
        diary_service = DiaryService(self.resources)
        if await diary_service.is_following(ctx.requester):
            await ctx.show(
                views.build_diary_status_card(await diary_service.get_status(ctx.requester))
            )
        else:
            account_id = await diary_service.find_former_account(ctx.requester)
            await ctx.show(views.build_stopped_card(NOT_FOLLOWING_MESSAGE, account_id))

    @handle_action
    async def handle_set_posting(self, ctx: InteractionContext, action: SetPosting) -> None:
        post_service = DiaryPostService(self.resources)
        await (post_service.enable_posting if action.allowed else post_service.disable_posting)(
            ctx.requester
        )
        await self.handle_show_diary(ctx, ShowDiary())

    @handle_action
    async def handle_offer_import(self, ctx: InteractionContext, action: OfferImport) -> None:
        await ctx.send(build_import_help_card([]))

    @handle_action
    async def handle_ask_film(self, ctx: InteractionContext, action: AskFilm) -> None:
        if question := await DiaryService(self.resources).find_ambiguous_entry(ctx.requester):
            await ctx.show(views.build_diary_question_card(question))
        else:
            await self.handle_show_diary(ctx, ShowDiary())

    @handle_action
    async def handle_pick_film(self, ctx: InteractionContext, action: PickFilm) -> None:
        await self.handle_answer_film(ctx, AnswerFilm(action.number, int(ctx.selected_values[0])))

    @handle_action
    async def handle_answer_film(self, ctx: InteractionContext, action: AnswerFilm) -> None:
        await DiaryService(self.resources).resolve_ambiguous_entry(
            ctx.requester, action.number, action.film_id
        )
        await self.handle_ask_film(ctx, AskFilm())
