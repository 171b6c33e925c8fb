"""Demo setup: a simulated Discord and a temporary database, without external network access."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import simcord
from discord import ButtonStyle
from pydantic import HttpUrl
from simcord.preview import Preview

from bot.actions.predictions import Recommend, StartQuickRate
from bot.client import Matinee, get_unix_time
from bot.demo.diary import follow_sample_diary
from bot.demo.history import record_last_years_nights
from bot.demo.letterboxd import FeedSite
from bot.demo.page import serve_page
from bot.demo.sample import PERSONAS, rate_as_persona
from bot.demo.week import SampleWeek
from bot.views.card import build_button, build_row
from config.settings import Settings
from core.models.requester import Requester
from core.runtime.container import Resources
from core.services.clubs.channels import ChannelService
from core.services.startup import open_resources

WELCOME = (
    "## Welcome to the Matinee demo\n"
    "This is the real bot in a simulated Discord. The **Sample** members and their ratings are "
    "made up, and nothing is kept once you stop it.\n"
    "1. In the box below, type `/rate` and press **Enter**.\n"
    "2. Type part of a title, and **Enter** picks the film. Do the same for the stars.\n"
    "3. **Enter** once more sends it. After five films, try `/recommend` and `/bias`.\n\n"
    "-# `/` lists the commands, ↑ and ↓ move in a list, Tab leads to more options, and Shift+Tab "
    "to the buttons."
)
SKIP_HINT = (
    "The club has planned a movie night, above. Say that you are coming, and vote for its film. "
    "The clock here stands still until you move it.\n"
    "-# `/year` and `/stats` look back on the club's last year. For a night of your own, try "
    "`/night plan` with `when: friday 8pm or saturday 7pm`, a `theme` and a `genre`. "
    f"Of the sample members, only {PERSONAS[0].name} has the Organisers role: set it as "
    "`organiser_role` in `/settings`, and switch the viewer at the top."
)


@dataclass(frozen=True, slots=True)
class Demo:
    url: str
    env: simcord.Env
    preview: Preview
    channel: simcord.ChannelHandle
    visitor: simcord.MemberActor
    samples: list[simcord.MemberActor]
    week: SampleWeek


@asynccontextmanager
async def open_demo(settings: Settings) -> AsyncIterator[Demo]:
    """Start the bot, populate the sample club and serve its page until the context exits."""
    site = FeedSite()
    async with site.serve(), _open_temporary_resources(settings, site) as resources:
        bot = Matinee(resources)
        # The bot logs its own errors. simcord would also raise handled ones, such as a cooldown.
        async with simcord.run(bot, shard_count=1, settle_timeout=30, check_errors=False) as env:
            env.backend.bot_user.name = "Matinee"
            owner = env.create_user("Visitor")
            guild = env.create_guild("Sample Film Club", owner=owner)
            channel = guild.create_text_channel("film-club")
            visitor = guild.add_member(owner)
            organisers = guild.create_role("Organisers", mentionable=True)
            samples = [
                guild.add_member(env.create_user(persona.name), roles=[] if index else [organisers])
                for index, persona in enumerate(PERSONAS)
            ]
            requesters = [Requester(member.id, member.name, guild.id) for member in samples]
            archive = guild.create_text_channel("last-year")
            week = SampleWeek(env, bot, channel, samples)
            with env.time_context():
                for requester, persona in zip(requesters, PERSONAS, strict=True):
                    await rate_as_persona(resources, requester, persona)
                await record_last_years_nights(resources, requesters, archive.id)
                await ChannelService(resources).set_club_channel(guild.id, channel.id)
            await env.settle()
            await week.begin()
            with env.time_context():
                await follow_sample_diary(
                    resources, site, requesters[0], channel.id, get_unix_time()
                )
            quick_rate = build_button("Quick rate", StartQuickRate(), ButtonStyle.success)
            await week.post(
                WELCOME, build_row(quick_rate, build_button("Recommend", Recommend())), SKIP_HINT
            )
            async with (
                env.preview(channel, viewers=[visitor, *samples], layout="channel") as page,
                serve_page(page.url, week.simulator_lock) as url,
            ):
                skip_task = asyncio.create_task(week.run_background_loop(page))
                try:
                    yield Demo(url, env, page, channel, visitor, samples, week)
                finally:
                    skip_task.cancel()


@asynccontextmanager
async def _open_temporary_resources(settings: Settings, site: FeedSite) -> AsyncIterator[Resources]:
    with TemporaryDirectory(prefix="matinee-demo-") as directory:
        demo_settings = settings.model_copy(
            update={"data_dir": Path(directory), "auto_catalog": False, "lookups": False}
            | {"feeds": True, "letterboxd_url": HttpUrl(site.url)}
        )
        # Reuse the installation's catalogue directory, so that the starter is fitted only once.
        async with open_resources(
            demo_settings, get_unix_time, settings.catalogue_dir
        ) as resources:
            yield resources
