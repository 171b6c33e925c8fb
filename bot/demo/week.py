"""The sample club's movie night, and the Skip ahead button that advances the simulated clock."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial

import simcord
from discord import ButtonStyle, Message
from discord.app_commands import CommandOnCooldown
from simcord.preview import Preview

from bot.actions.base import Action
from bot.client import Matinee
from bot.demo.sample import PERSONAS
from bot.demo.sample_members import SampleMembers
from bot.interactions.context import InteractionContext
from bot.interactions.routing import BaseCog, handle_action
from bot.views.card import GOLD, GREY, Card, Part, build_button, build_notice_card, build_row
from bot.views.text import format_subtext
from core.errors import MatineeError
from core.models.nights import NightState
from core.models.polls import PollState
from core.models.requester import Requester
from core.services.catalogue.films import FilmService
from core.services.nights.date_polls import DatePollService
from core.services.nights.nights import NightService
from core.services.polls.backlog import BacklogService
from core.services.polls.polls import PollService

log = logging.getLogger(__name__)

NIGHT_TIME_PHRASE = "8pm"
MAX_SETTLE_ATTEMPTS = 20
"""Each attempt ends at simcord's `settle_timeout`, which a long skip can exceed under load."""
SKIP_FAILED = "The skip did not finish, and the terminal shows why. Press the button to try again."


class SkipAhead(Action, tag="demo"):
    pass


def _build_skip_row(enabled: bool) -> Part:
    return build_row(build_button("Skip ahead", SkipAhead(), ButtonStyle.primary, enabled=enabled))


class SampleWeek(BaseCog):
    def __init__(
        self,
        env: simcord.Env,
        bot: Matinee,
        channel: simcord.ChannelHandle,
        samples: list[simcord.MemberActor],
    ) -> None:
        super().__init__(bot, bot.resources)
        self._env = env
        self._channel = channel
        self._personas = list(zip(samples, PERSONAS, strict=True))
        self._club_id = samples[0].guild.id
        requesters = [Requester(member.id, member.name, self._club_id) for member in samples]
        self._members = SampleMembers(bot.resources, requesters)
        # The simulated clock is frozen, so a nonzero interval between edits would never elapse.
        self.resources.job_queue.edit_interval_seconds = 0
        self.simulator_lock = asyncio.Lock()
        """Serializes simcord operations, since simcord rejects concurrent ones."""
        self._skip_requested = asyncio.Event()
        self._error_cursor = 0
        self._can_skip = True
        self._posts: list[tuple[Message, Callable[[Part], Card]]] = []
        bot.router.add_cog(self)

    async def begin(self) -> None:
        """Have the sample members nominate films, plan a night, RSVP and vote."""
        with self._env.time_context():
            for member, persona in self._personas:
                requester = Requester(member.id, member.name, self._club_id)
                if film := (
                    await FilmService(self.resources).resolve_film(
                        requester, persona.nominated_title
                    )
                ).film:
                    await BacklogService(self.resources).nominate_film(
                        requester, film.id, persona.pitch
                    )
        organiser = self._personas[0][0]
        draft = await organiser.slash(self._channel, "night plan", when=NIGHT_TIME_PHRASE)
        assert draft.response
        await organiser.click(draft.response.message, label="Plan it")
        await self.simulate_members()

    async def post(self, *parts: Part, colour: int = GOLD) -> None:
        """Post a card of `parts` followed by the Skip ahead button."""
        card = partial(Card, *parts, colour=colour)
        channel = self.bot.get_partial_messageable(self._channel.id)
        self._posts.append((await channel.send(view=card(_build_skip_row(self._can_skip))), card))

    @handle_action
    async def handle_skip_ahead(self, ctx: InteractionContext, action: SkipAhead) -> None:
        if await self._find_next_event_time() is None:
            await ctx.send(
                build_notice_card("Nothing is ahead. Try `/poll create` or `/night plan`.")
            )
            return
        await ctx.defer()
        self._skip_requested.set()

    async def run_background_loop(self, page: Preview) -> None:
        """Run skip requests and the sample members' responses until cancelled.

        This is a separate task because a handler cannot advance the simulator's clock.
        """
        while True:
            # Also poll each second, as the visitor's commands can add or remove upcoming events.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._skip_requested.wait(), 1)
            async with self.simulator_lock:
                try:
                    if await self._run_pending_work():
                        await _retry_on_timeout(page.refresh)
                except (
                    Exception
                ):  # An unhandled exception would stop the loop and disable skipping.
                    log.exception("The demo's background work failed")

    async def _run_pending_work(self) -> bool:
        """Run a requested skip or the periodic updates. Return True if the page needs a refresh."""
        if not self._skip_requested.is_set():
            has_changed = await self._end_cooldown() | await self._run_sample_members()
            return has_changed | await self._update_buttons()
        self._skip_requested.clear()
        try:
            await self._skip_to_next_event()
        except Exception:
            log.exception("The demo's skip failed")
            await self.post(SKIP_FAILED, colour=GREY)
        return True

    async def skip_ahead(self) -> None:
        """Advance the clock to the next poll opening or closing, film end or reveal."""
        async with self.simulator_lock:
            await self._skip_to_next_event()

    async def _skip_to_next_event(self) -> None:
        await self._run_sample_members()
        # Add a second: the scheduler counts whole seconds, so a job may run up to one second late.
        await self._advance_clock(
            max((await self._find_next_event_time() or 0) - self._get_unix_time(), 0) + 1
        )
        await self._run_sample_members()
        await self._update_buttons()
        clock = f"The demo's clock now shows {self._env.now():%A %H:%M} UTC."
        await self.post(format_subtext(clock), colour=GREY)

    async def _end_cooldown(self) -> bool:
        """Advance the clock past any cooldown that refused a command. Return whether one did."""
        errors = self._env.errors_since(self._error_cursor)
        self._error_cursor += len(errors)
        delays = [error.retry_after for error in errors if isinstance(error, CommandOnCooldown)]
        if delays:
            await self._advance_clock(max(delays) + 1)
            text = "The demo's clock has moved past that cooldown, so you can try again now."
            await self.post(format_subtext(text), colour=GREY)
        return bool(delays)

    async def _advance_clock(self, seconds: float) -> None:
        """Advance the clock by `seconds`. A retry after a timeout advances by the remainder."""
        target = self._env.now() + timedelta(seconds=seconds)
        await _retry_on_timeout(
            lambda: self._env.advance_time(max((target - self._env.now()).total_seconds(), 0))
        )

    async def _update_buttons(self) -> bool:
        """Enable the skip buttons only if an event is upcoming. Return True if that changed."""
        can_skip = await self._find_next_event_time() is not None
        if can_skip == self._can_skip:
            return False
        self._can_skip = can_skip
        for message, card in self._posts:
            await message.edit(view=card(_build_skip_row(can_skip)))
        return True

    async def simulate_members(self) -> bool:
        """Have the sample members respond to new polls and nights. Return True if they did."""
        async with self.simulator_lock:
            return await self._run_sample_members()

    async def _run_sample_members(self) -> bool:
        has_responded = False
        # Suppress `MatineeError`, because the visitor may close a poll during the voting.
        with self._env.time_context(), suppress(MatineeError):
            while await self._members.respond_to_new_events():
                has_responded = True
                await _retry_on_timeout(self._env.settle)
        return has_responded

    async def _find_next_event_time(self) -> int | None:
        polls = await PollService(self.resources).list_polls(self._club_id, 0)
        nights = await NightService(self.resources).list_unfinished_nights(self._club_id)
        closings = [poll.closes_at for poll in polls.items if poll.state is PollState.OPEN]
        details = [
            await NightService(self.resources).get_details(self._club_id, night.id)
            for night in nights
        ]
        openings = [item.opens_at for item in details if item.night.state is NightState.PLANNED]
        endings = [night.reveal_at or night.ends_at for night in nights]
        date_polls = await DatePollService(self.resources).list_open_date_polls(self._club_id)
        closings += [poll.closes_at for poll in date_polls if poll.closes_at]
        return min([*openings, *closings, *endings], default=None)

    def _get_unix_time(self) -> int:
        return int(self._env.now().timestamp())


async def _retry_on_timeout(operation: Callable[[], Awaitable[object]]) -> None:
    for _ in range(MAX_SETTLE_ATTEMPTS - 1):
        with suppress(TimeoutError):
            await operation()
            return
    await operation()
