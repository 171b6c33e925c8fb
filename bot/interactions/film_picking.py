"""Resolution of a film option's text to a film, with disambiguation and correction prompts."""

import re
from contextlib import suppress
from dataclasses import replace

from bot.actions.base import FilmAction
from bot.actions.catalogue import CorrectFilm
from bot.actions.nights import PickNightFilm
from bot.actions.polls import AddToBallot
from bot.interactions.context import InteractionContext
from bot.interactions.options import FILM_ID_PREFIX
from bot.views.card import Card
from bot.views.catalogue import picking
from core.catalogue.film import Film
from core.catalogue.links import parse_link
from core.errors import StorageError
from core.models.drafts import Draft, FilmChange
from core.services.catalogue.corrections import CorrectionService
from core.services.catalogue.discovery import FilmDiscoveryService
from core.services.catalogue.drafts import DraftService
from core.services.catalogue.films import FilmService
from core.services.polls.film_lists import split_on_commas

_PICKED_ID = re.compile(rf"{FILM_ID_PREFIX}(-?\d{{1,12}})")
_MAX_CUSTOM_ID_LENGTH = 100


async def resolve_film_and_run(
    ctx: InteractionContext,
    text: str,
    action: FilmAction,
    *,
    may_add: bool = True,
    rated_only: bool = False,
    correctable: bool = True,
) -> None:
    """Resolve `text` to a film and run `action` on it, or send a "did you mean" prompt.

    Args:
        text: A title, a link or an autocomplete value that starts with `FILM_ID_PREFIX`.
        may_add: Whether the prompt offers external search results and adding a film.
        rated_only: Whether to match only the films that the requester has rated.
        correctable: Whether the response gets a "Wrong film?" button if a typed title was
            resolved without a prompt.
    """
    if id_match := _PICKED_ID.fullmatch(text):
        await run_film_action(ctx, action, int(id_match[1]))
        return
    match = await FilmService(ctx.resources).resolve_film(
        ctx.requester, text, rated_only=rated_only
    )
    if match.film is None:
        await prompt_film_choice(ctx, text, action, match.candidates, may_add=may_add)
        return
    if correctable and not parse_link(text):
        command = replace(action, film_id=match.film.id).encode()
        correction = CorrectFilm(may_add=may_add, rated_only=rated_only, command=command)
        # A night's pick is not reverted, so the night keeps a film until another is chosen.
        await _offer_correction(
            ctx, match.film, correction, undo=not isinstance(action, PickNightFilm)
        )
    try:
        await run_film_action(ctx, action, match.film.id)
    finally:
        ctx.before_send_hook = None  # An error response must not get the "Wrong film?" button.


async def prompt_film_choice(
    ctx: InteractionContext,
    text: str,
    action: FilmAction,
    candidates: list[Film],
    *,
    may_add: bool,
    replace_card: bool = False,
    status_text: str | None = None,
) -> None:
    """Save `action` as a draft and ask the member which film `text` means.

    If `text` is a link with exactly one result, run `action` on that film without a prompt.
    """
    resources = ctx.resources
    choices = candidates[: picking.MAX_CANDIDATES]
    if may_add:
        choices = await FilmDiscoveryService(resources).expand_candidates(
            ctx.requester, text, choices
        )
    if len(choices) == 1 and parse_link(text):
        film = await FilmDiscoveryService(resources).import_lookup_result(ctx.requester, choices[0])
        await run_film_action(ctx, action, film.id)
        return
    draft_id = await DraftService(resources).save_draft(
        ctx.requester.person_id, Draft(action.encode(), text)
    )
    await FilmDiscoveryService(resources).save_lookup_results(draft_id, choices)
    card = picking.build_film_choice_card(
        text,
        choices,
        draft_id,
        may_add=may_add,
        may_split=isinstance(action, AddToBallot) and len(split_on_commas(text)) > 1,
        lookup_failed=may_add and resources.lookups.was_search_incomplete(text),
        is_tv_series=may_add and FilmDiscoveryService(resources).is_tv_series(text),
        status_text=status_text,
    )
    await (ctx.show(card) if replace_card else ctx.send(card))


async def run_film_action(ctx: InteractionContext, action: FilmAction, film_id: int) -> None:
    await ctx.bot.router.run_action(ctx, replace(action, film_id=film_id))


async def _offer_correction(
    ctx: InteractionContext, film: Film, correction: CorrectFilm, *, undo: bool
) -> None:
    """Install a hook that adds a "Wrong film?" button to the next card that `ctx` sends.

    If `undo` is True, the hook stores snapshots of the member's data for `film` from before and
    after the command, so that the button can revert the change.
    """
    resources, person_id = ctx.resources, ctx.requester.person_id
    snapshot_before = await CorrectionService(resources).read_film_snapshot(person_id, film.id)

    async def add_button(card: Card, public: bool) -> None:
        with suppress(StorageError):  # If the draft cannot be saved, respond without the button.
            snapshot_after = (
                await CorrectionService(resources).read_film_snapshot(person_id, film.id)
                if undo
                else snapshot_before
            )
            change = (
                FilmChange(film, snapshot_before, snapshot_after)
                if snapshot_after != snapshot_before
                else None
            )
            action = correction
            # An ephemeral response without changes needs no draft if the action fits a custom id.
            if change or public or len(correction.encode()) > _MAX_CUSTOM_ID_LENGTH:
                draft_id = await DraftService(resources).save_draft(
                    person_id, Draft(correction.command, "", change)
                )
                action = replace(correction, command="", draft_id=draft_id)
            card.add_button(picking.build_wrong_film_button(action))

    ctx.before_send_hook = add_button
