"""Handlers for ephemeral ballot cards: editing a draft ballot, and voting."""

from bot.actions.polls import (
    AddToBallot,
    DropFilm,
    OpenAddForm,
    OpenBallot,
    OpenPoll,
    SubmitAddForm,
    SwapFilm,
    Unvote,
    Vote,
)
from bot.interactions.context import InteractionContext
from bot.interactions.film_picking import resolve_film_and_run
from bot.interactions.routing import BaseCog, handle_action
from bot.views.polls import ballots as views
from core.services.polls.ballots import BallotService
from core.services.polls.votes import VoteService


class BallotCog(BaseCog):
    @handle_action
    async def handle_swap_film(self, ctx: InteractionContext, action: SwapFilm) -> None:
        await self._remove_entry(ctx, action.poll_id, int(ctx.selected_values[0]), refill=True)

    @handle_action
    async def handle_drop_film(self, ctx: InteractionContext, action: DropFilm) -> None:
        await self._remove_entry(ctx, action.poll_id, int(ctx.selected_values[0]), refill=False)

    async def _remove_entry(
        self, ctx: InteractionContext, poll_id: int, slot: int, *, refill: bool
    ) -> None:
        draft = await BallotService(self.resources).remove_film(
            ctx.requester, poll_id, slot, refill=refill
        )
        await ctx.show(views.build_ballot_preview_card(draft))

    @handle_action
    async def handle_open_add_form(self, ctx: InteractionContext, action: OpenAddForm) -> None:
        await ctx.open_form(views.build_add_to_ballot_form(action.poll_id))

    @handle_action
    async def handle_submit_add_form(self, ctx: InteractionContext, action: SubmitAddForm) -> None:
        await resolve_film_and_run(
            ctx, ctx.form_values["film"], AddToBallot(poll_id=action.poll_id)
        )

    @handle_action
    async def handle_add_to_ballot(self, ctx: InteractionContext, action: AddToBallot) -> None:
        draft = await BallotService(self.resources).add_film(
            ctx.requester, action.poll_id, action.film_id
        )
        await ctx.show(views.build_film_added_card(draft, action.film_id))

    @handle_action
    async def handle_open_poll(self, ctx: InteractionContext, action: OpenPoll) -> None:
        poll = await BallotService(self.resources).open_draft(ctx.requester, action.poll_id)
        await ctx.show(views.build_poll_opened_card(poll))

    @handle_action
    async def handle_open_ballot(self, ctx: InteractionContext, action: OpenBallot) -> None:
        voter_ballot = await VoteService(self.resources).get_ballot(ctx.requester, action.poll_id)
        await ctx.show(views.build_own_ballot_card(voter_ballot))

    @handle_action
    async def handle_vote(self, ctx: InteractionContext, action: Vote) -> None:
        interaction_id = ctx.interaction.id
        voter_ballot = await VoteService(self.resources).cast_vote(
            ctx.requester, action.poll_id, action.slot, interaction_id
        )
        await ctx.show(views.build_own_ballot_card(voter_ballot))

    @handle_action
    async def handle_unvote(self, ctx: InteractionContext, action: Unvote) -> None:
        interaction_id = ctx.interaction.id
        voter_ballot = await VoteService(self.resources).withdraw_vote(
            ctx.requester, action.poll_id, action.slot, interaction_id
        )
        await ctx.show(views.build_own_ballot_card(voter_ballot))
