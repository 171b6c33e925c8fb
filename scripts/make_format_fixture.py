"""Generate `tests/formats/N.db` for the current database format by calling the bot's services.

    python -m scripts.make_format_fixture

Run it after each change to the newest migration. The fixture of a released format never changes:
`tests/core/storage/test_formats.py` checks that later versions migrate it without data loss.
"""

import asyncio
import tempfile
from dataclasses import dataclass
from pathlib import Path

from config.settings import Settings
from core.models.nights import NightPlan, Rsvp
from core.models.ratings import Mark
from core.models.requester import Requester
from core.runtime.container import Resources
from core.services.catalogue.films import FilmService
from core.services.catalogue.moderation import ModerationService
from core.services.clubs.privacy import PrivacyService
from core.services.clubs.settings import ClubSettingsService
from core.services.imports.imports import ImportService
from core.services.nights.nights import NightService
from core.services.nights.reveals import RevealService
from core.services.nights.steps import NightStepService
from core.services.polls.backlog import BacklogService
from core.services.polls.ballots import BallotService, PollRequest
from core.services.polls.polls import PollService
from core.services.polls.votes import VoteService
from core.services.ratings.lists import MarkService
from core.services.ratings.ratings import RatingService
from core.services.startup import open_resources
from core.storage.engine import backup_files, schema

FORMATS_DIRECTORY = Path(__file__).parents[1] / "tests" / "formats"

CLUB, OTHER_CLUB, CHANNEL = 10, 11, 20
ANN, BOB = Requester(1, "Ann", CLUB), Requester(2, "Bob", CLUB)
MANAGER = Requester(ANN.person_id, ANN.name, CLUB, is_manager=True)
HEAT, FARGO, CASABLANCA, BRAZIL, ALIEN = 6, 608, 912, 1199, 1214
SHEET = b"Title,Year,Rating\nJaws,1975,4.5\nUnheard Of,2025,3\n"


@dataclass
class ManualClock:
    now: int = 1767225600  # 1 January 2026

    def __call__(self) -> int:
        return self.now


async def rate_films(resources: Resources) -> None:
    ratings = RatingService(resources)
    wedding = await FilmService(resources).add_film(ANN, "Our Wedding", 2019)
    await ratings.rate_film(ANN, wedding.id, 5, None)
    await ratings.rate_film(ANN, ALIEN, 4.5, "In space")
    await ratings.rate_film(Requester(ANN.person_id, ANN.name, OTHER_CLUB), HEAT, 3, None)
    await PrivacyService(resources).set_sharing(ANN, share_all=True)
    await MarkService(resources).add_mark(BOB, FARGO, Mark.WATCHLIST)
    rude = await FilmService(resources).add_film(BOB, "Rude Words", 2019)
    await ratings.rate_film(BOB, rude.id, 1, None)
    await ModerationService(resources).remove_film(ANN, rude.id)
    import_id = await ImportService(resources).begin_import(BOB, "films.csv", SHEET)
    await ImportService(resources).set_scale(BOB, import_id, 5)
    await ImportService(resources).apply_import(BOB, import_id)
    await PrivacyService(resources).consume_sharing_prompt(BOB)


async def run_poll(resources: Resources) -> None:
    await ClubSettingsService(resources).update_settings(CLUB, time_zone="Europe/Berlin")
    for person, film_id in ((ANN, FARGO), (BOB, CASABLANCA)):
        await BacklogService(resources).nominate_film(person, film_id)
    preview = await BallotService(resources).create_draft(
        MANAGER, CHANNEL, PollRequest([FARGO, CASABLANCA])
    )
    poll = await BallotService(resources).open_draft(MANAGER, preview.poll.id)
    for click_id, person in enumerate((ANN, BOB)):
        await VoteService(resources).cast_vote(person, poll.id, 0, click_id)
    await PollService(resources).close_poll(MANAGER, poll.id)


async def run_night(resources: Resources, clock: ManualClock) -> None:
    """Run the first night of a weekly series, which leaves the second one planned."""
    nights = NightService(resources)
    [night] = await nights.create_drafts(MANAGER, CHANNEL, "every friday 8pm", NightPlan(), BRAZIL)
    await nights.confirm_draft(MANAGER, night.id)
    await nights.submit_rsvp(BOB, night.id, Rsvp.MAYBE)
    await NightStepService(resources).open_night(CLUB, night.id)
    clock.now = night.starts_at
    await NightStepService(resources).start_night(CLUB, night.id)
    clock.now = night.ends_at
    await RatingService(resources).rate_film(ANN, BRAZIL, 4, None)
    await RevealService(resources).request_ratings(CLUB, night.id)


async def main() -> None:
    target, clock = FORMATS_DIRECTORY / f"{max(schema.load_migrations())}.db", ManualClock()
    with tempfile.TemporaryDirectory() as directory:
        settings = Settings(data_dir=Path(directory), lookups=False, feeds=False)
        async with open_resources(settings, clock) as resources:
            await rate_films(resources)
            await run_poll(resources)
            await run_night(resources, clock)
        backup_files.copy_database(settings.database_path, target)
    print(f"Wrote {target}")


if __name__ == "__main__":
    asyncio.run(main())
