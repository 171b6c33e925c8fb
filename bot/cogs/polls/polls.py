"""The /poll commands, and handlers for the buttons that manage a poll."""

from discord import app_commands
from discord.app_commands import Range

from bot.actions.polls import (
    AddToBallot,
    CancelPoll,
    ChoosePoll,
    ClosePoll,
    ExtendPoll,
    ListPolls,
    ManagePoll,
    ShowPoll,
)
from bot.actions.predictions import CreatePollFromPicks
from bot.interactions.club_access import resolve_post_channel
from bot.interactions.context import InteractionContext
from bot.interactions.film_picking import resolve_film_and_run
from bot.interactions.filter_options import THEME_OPTIONS, parse_theme_options
from bot.interactions.options import (
    VOTING_CHOICES,
    VOTING_HELP,
    DurationText,
    FilmText,
    add_id_option,
)
from bot.interactions.routing import BaseCog, handle_action, handle_command
from bot.interactions.shared_options import add_options
from bot.views.card import MAX_CHOICES, build_notice_card
from bot.views.polls import ballots, results
from bot.views.polls import polls as views
from bot.views.polls.poll_card import build_poll_card
from core.models.polls import PollTransition
from core.services.clubs.night_options import merge_theme
from core.services.polls.ballots import MAX_FILMS, BallotService, PollRequest
from core.services.polls.film_lists import split_on_commas
from core.services.polls.polls import PollService
from core.time_parser.parser import parse_duration
from core.voting.tally import VotingMethod


async def _get_poll_labels(ctx: InteractionContext) -> dict[int, str]:
    page = await PollService(ctx.resources).list_polls(ctx.requester.scope_id, 0, MAX_CHOICES)
    return {poll.id: views.format_poll_label(poll) for poll in page.items}


_poll_option = add_id_option("poll", "Which poll, if several are open", _get_poll_labels)


class PollCog(BaseCog):
    poll = app_commands.Group(name="poll", description="Vote on what to watch", guild_only=True)

    @poll.command(description="Start a poll. You see its ballot first")
    @app_commands.describe(
        films="Titles, with commas between (default: nominations, then picks for the club)",
        voting=VOTING_HELP,
        duration="30 minutes, 2 days, 1 week…",
        hide_counts="Show the counts only at the end",
        size="How many films to fill the ballot up to",
        question="The poll's heading",
    )
    @app_commands.choices(voting=VOTING_CHOICES)
    @add_options(THEME_OPTIONS)
    @handle_command
    async def create(
        self,
        ctx: InteractionContext,
        /,
        films: Range[str, 1, 1000] | None = None,
        voting: str | None = None,
        duration: DurationText | None = None,
        hide_counts: bool | None = None,
        size: Range[int, 2, MAX_FILMS] | None = None,
        question: Range[str, 1, 100] | None = None,
        **options: object,
    ) -> None:
        theme = parse_theme_options(ctx, options)
        films_by_name = (
            await BallotService(self.resources).resolve_film_names(ctx.requester, films)
            if films
            else {}
        )
        unresolved_names = [name for name, film in films_by_name.items() if film is None]
        # An unresolved name with a comma may be several films. Count each part, so that the
        # ballot is not filled with group recommendations in their place.
        unresolved_count = sum(
            1 if size else len(split_on_commas(name)) for name in unresolved_names
        )
        request = PollRequest(
            [film.id for film in films_by_name.values() if film],
            unresolved_count,
            size,
            VotingMethod(voting) if voting else None,
            parse_duration(duration) if duration else None,
            hide_counts,
            question,
            theme and merge_theme(None, theme),
            bool(options["watchlists"]),
        )
        poll_id = await self._create_draft(
            ctx, request, ballots.WRONG_FILM_HINT if request.film_ids else None
        )
        for name in unresolved_names:
            await resolve_film_and_run(ctx, name, AddToBallot(poll_id=poll_id))

    @handle_action
    async def handle_create_poll_from_picks(
        self, ctx: InteractionContext, action: CreatePollFromPicks
    ) -> None:
        await self._create_draft(ctx, PollRequest(action.film_ids))

    async def _create_draft(
        self, ctx: InteractionContext, request: PollRequest, hint: str | None = None
    ) -> int:
        channel_id = await resolve_post_channel(ctx)
        draft = await BallotService(self.resources).create_draft(ctx.requester, channel_id, request)
        await ctx.send(ballots.build_ballot_preview_card(draft, hint=hint))
        return draft.poll.id

    @poll.command(description="Add a film to the poll that you have not opened yet")
    @app_commands.describe(film="Start typing its title")
    @handle_command
    async def add(self, ctx: InteractionContext, film: FilmText) -> None:
        poll_id = await BallotService(self.resources).get_latest_draft_id(ctx.requester)
        await resolve_film_and_run(ctx, film, AddToBallot(poll_id=poll_id))

    @poll.command(name="list", description="This club's polls, open and past")
    @handle_command
    async def list_polls(self, ctx: InteractionContext) -> None:
        await self.handle_list_polls(ctx, ListPolls())

    @handle_action
    async def handle_list_polls(self, ctx: InteractionContext, action: ListPolls) -> None:
        page = await PollService(self.resources).list_polls(ctx.requester.club_id, action.page)
        await ctx.show(views.build_poll_list_card(page))

    @handle_action
    async def handle_choose_poll(self, ctx: InteractionContext, action: ChoosePoll) -> None:
        await self.handle_show_poll(ctx, ShowPoll(int(ctx.selected_values[0])))

    @poll.command(description="Look up a poll's result")
    @add_id_option("poll", "Which poll (default: the last one to close)", _get_poll_labels)
    @handle_command
    async def result(self, ctx: InteractionContext, poll: int | None = None) -> None:
        poll = poll or await PollService(self.resources).get_last_closed_poll_id(
            ctx.requester.club_id
        )
        await self.handle_show_poll(ctx, ShowPoll(poll))

    @handle_action
    async def handle_show_poll(self, ctx: InteractionContext, action: ShowPoll) -> None:
        poll_status = await PollService(self.resources).get_status(
            ctx.requester.club_id, action.poll_id
        )
        if poll_status.poll.outcome:
            await ctx.send(await results.build_result_card(poll_status))
        else:
            await ctx.send(
                build_poll_card(
                    poll_status, await PollService(self.resources).fetch_film_info(poll_status.poll)
                )
            )

    @handle_action
    async def handle_manage_poll(self, ctx: InteractionContext, action: ManagePoll) -> None:
        poll_status = await PollService(self.resources).authorize_transition(
            ctx.requester, action.poll_id, PollTransition.AMEND
        )
        await ctx.show(views.build_poll_controls_card(poll_status.poll))

    @poll.command(description="Close a poll now and announce its result, after asking")
    @_poll_option
    @handle_command
    async def close(self, ctx: InteractionContext, poll: int | None = None) -> None:
        await self.handle_close_poll(ctx, ClosePoll(poll or await self._get_sole_open_poll_id(ctx)))

    @handle_action
    async def handle_close_poll(self, ctx: InteractionContext, action: ClosePoll) -> None:
        if not action.confirmed:
            poll_status = await PollService(self.resources).authorize_transition(
                ctx.requester, action.poll_id, PollTransition.CLOSE
            )
            await ctx.show(views.build_close_confirmation(poll_status))
            return
        poll = await PollService(self.resources).close_poll(ctx.requester, action.poll_id)
        await ctx.show(build_notice_card(views.describe_poll_status(poll)))

    @poll.command(description="Give a poll more time")
    @app_commands.describe(by="30 minutes, 2 days, 1 week…")
    @_poll_option
    @handle_command
    async def extend(
        self, ctx: InteractionContext, by: DurationText, poll: int | None = None
    ) -> None:
        await self._extend_poll(
            ctx, poll or await self._get_sole_open_poll_id(ctx), parse_duration(by)
        )

    @handle_action
    async def handle_extend_poll(self, ctx: InteractionContext, action: ExtendPoll) -> None:
        await self._extend_poll(ctx, action.poll_id, int(ctx.selected_values[0]))

    async def _extend_poll(self, ctx: InteractionContext, poll_id: int, seconds: int) -> None:
        poll = await PollService(self.resources).extend_poll(ctx.requester, poll_id, seconds)
        await ctx.show(views.build_poll_controls_card(poll, "**Extended.**"))

    @poll.command(description="End a poll without a result")
    @_poll_option
    @handle_command
    async def cancel(self, ctx: InteractionContext, poll: int | None = None) -> None:
        await self.handle_cancel_poll(
            ctx, CancelPoll(poll or await self._get_sole_open_poll_id(ctx))
        )

    @handle_action
    async def handle_cancel_poll(self, ctx: InteractionContext, action: CancelPoll) -> None:
        if not action.confirmed:
            poll_status = await PollService(self.resources).authorize_transition(
                ctx.requester, action.poll_id, PollTransition.CANCEL
            )
            await ctx.show(views.build_cancel_confirmation(poll_status))
            return
        await PollService(self.resources).cancel_poll(ctx.requester, action.poll_id)
        await ctx.show(
            build_notice_card("The poll is cancelled. Its nominations stay in the backlog.")
        )

    async def _get_sole_open_poll_id(self, ctx: InteractionContext) -> int:
        return await PollService(self.resources).get_sole_open_poll_id(ctx.requester.club_id)
