"""The /film command, and handlers for the "did you mean" and "Wrong film?" buttons."""

from dataclasses import replace

from discord import app_commands

from bot.actions.base import FilmAction
from bot.actions.catalogue import (
    AddFilm,
    CorrectFilm,
    ForceAddFilm,
    OpenAddFilm,
    PickFilm,
    PickLookupResult,
    ShowFilm,
    SplitNames,
)
from bot.actions.nights import PickNightFilm
from bot.interactions.context import InteractionContext
from bot.interactions.film_picking import prompt_film_choice, resolve_film_and_run, run_film_action
from bot.interactions.options import FilmText
from bot.interactions.routing import BaseCog, handle_action, handle_command
from bot.interactions.sharing import resolve_requester, send_answer
from bot.views.card import build_notice_card
from bot.views.catalogue import picking
from bot.views.catalogue.film import build_film_card
from core.errors import ErrorCode, MatineeError
from core.models.drafts import Draft
from core.services.catalogue.corrections import CorrectionService
from core.services.catalogue.discovery import FilmDiscoveryService
from core.services.catalogue.drafts import DraftService
from core.services.catalogue.films import FilmService, infer_title_and_year, parse_manual_film
from core.services.clubs.settings import ClubSettingsService
from core.services.polls.film_lists import split_on_commas
from core.titles.parsing import split_year


class FilmCog(BaseCog):
    @app_commands.command(description="See who rated a film, its averages and your prediction")
    @app_commands.describe(film="Start typing its title")
    @handle_command
    async def film(self, ctx: InteractionContext, film: FilmText) -> None:
        await resolve_film_and_run(ctx, film, ShowFilm())

    @handle_action
    async def handle_show_film(self, ctx: InteractionContext, action: ShowFilm) -> None:
        requester = await resolve_requester(ctx, shared=action.shared, film_id=action.film_id)
        report = await FilmService(self.resources).get_film_report(requester, action.film_id)
        region = await ClubSettingsService(self.resources).get_region(ctx.requester.scope_id)
        details = await self.resources.lookups.fetch_details(report.film, region)
        card = build_film_card(report, details, action, in_club=ctx.requester.is_in_club)
        await send_answer(ctx, card, shared=action.shared)

    @handle_action
    async def handle_pick_film(self, ctx: InteractionContext, action: PickFilm) -> None:
        await self._resume_action(ctx, action.draft_id, action.film_id)

    @handle_action
    async def handle_pick_lookup_result(
        self, ctx: InteractionContext, action: PickLookupResult
    ) -> None:
        film = await FilmDiscoveryService(self.resources).choose_lookup_result(
            ctx.requester, action.draft_id, action.position
        )
        await self._resume_action(ctx, action.draft_id, film.id)

    @handle_action
    async def handle_open_add_film(self, ctx: InteractionContext, action: OpenAddFilm) -> None:
        draft = await self._get_draft(ctx, action.draft_id)
        await ctx.open_form(
            picking.build_add_film_form(action.draft_id, *infer_title_and_year(draft.query_text))
        )

    @handle_action
    async def handle_add_film(self, ctx: InteractionContext, action: AddFilm) -> None:
        title, year = ctx.form_values["title"], ctx.form_values["year"].strip()
        if not year.isdecimal():
            raise MatineeError(
                f"“{year}” is not a year. Give four digits, like 2024.", ErrorCode.INVALID_YEAR
            )
        new_film = parse_manual_film(title, int(year), self.resources.clock())
        if not (
            similar_films := await FilmDiscoveryService(self.resources).list_similar_films(
                ctx.requester, new_film
            )
        ):
            await self._add_film(ctx, action.draft_id, new_film.label)
            return
        pending_draft = Draft((await self._get_draft(ctx, action.draft_id)).action, new_film.label)
        draft_id = await DraftService(self.resources).save_draft(
            ctx.requester.person_id, pending_draft
        )
        await ctx.show(picking.build_similar_films_card(new_film, similar_films, draft_id))

    @handle_action
    async def handle_force_add_film(self, ctx: InteractionContext, action: ForceAddFilm) -> None:
        await self._add_film(
            ctx, action.draft_id, (await self._get_draft(ctx, action.draft_id)).query_text
        )

    @handle_action
    async def handle_split_names(self, ctx: InteractionContext, action: SplitNames) -> None:
        draft = await self._get_draft(ctx, action.draft_id)
        await ctx.update(build_notice_card("Taking them one by one."))
        for name in split_on_commas(draft.query_text):
            await resolve_film_and_run(ctx, name, _decode_film_action(ctx, draft.action))

    @handle_action
    async def handle_correct_film(self, ctx: InteractionContext, action: CorrectFilm) -> None:
        """Revert the command if its draft recorded a change, then ask which film was meant."""
        resources, draft = self.resources, Draft(action.command, "")
        if action.draft_id:
            draft = await CorrectionService(resources).revert_command(
                ctx.requester.person_id, action.draft_id
            )
        command = _decode_film_action(ctx, draft.action)
        if draft.change:
            wrong_film, status_text = (
                draft.change.film,
                picking.format_reverted_notice(draft.change.film),
            )
        else:
            wrong_film, status_text = (
                await FilmDiscoveryService(resources).get_film(ctx.requester, command.film_id),
                None,
            )
        if isinstance(command, PickNightFilm):
            command = replace(command, mistaken_id=wrong_film.id)
        if status_text and not ctx.is_on_private_card:
            await ctx.update(build_notice_card(status_text))
        candidates = await FilmService(resources).suggest_films(
            ctx.requester, wrong_film.title, picking.MAX_CANDIDATES, rated_only=action.rated_only
        )
        candidates.sort(key=lambda film: film.id == wrong_film.id)
        await prompt_film_choice(
            ctx,
            wrong_film.title,
            command,
            candidates,
            may_add=action.may_add,
            replace_card=True,
            status_text=status_text,
        )

    async def _add_film(self, ctx: InteractionContext, draft_id: int, label: str) -> None:
        title, year = split_year(label)
        film = await FilmService(self.resources).add_film(ctx.requester, title, year or 0)
        await self._resume_action(ctx, draft_id, film.id)

    async def _resume_action(self, ctx: InteractionContext, draft_id: int, film_id: int) -> None:
        """Run the action stored in draft `draft_id` on the film `film_id`."""
        await run_film_action(
            ctx, _decode_film_action(ctx, (await self._get_draft(ctx, draft_id)).action), film_id
        )

    async def _get_draft(self, ctx: InteractionContext, draft_id: int) -> Draft:
        return await DraftService(self.resources).get_draft(ctx.requester.person_id, draft_id)


def _decode_film_action(ctx: InteractionContext, encoded_action: str) -> FilmAction:
    action = ctx.bot.router.decode_action(encoded_action)
    assert isinstance(action, FilmAction)
    return action
