"""Dispatch of each scheduled `StepKind` to the service method that performs it."""

from collections.abc import Awaitable, Callable

from core.models.jobs import Job, StepKind
from core.runtime.container import Resources
from core.services.nights.date_polls import DatePollService
from core.services.nights.nights import NightService
from core.services.nights.reveals import RevealService
from core.services.nights.steps import NightStepService
from core.services.polls.ballots import BallotService
from core.services.polls.polls import PollService
from core.services.sheets.sheets import SheetService


async def run_step(resources: Resources, job: Job, step: StepKind) -> None:
    steps: dict[StepKind, Callable[[int, int], Awaitable[None]]] = {
        StepKind.DISCARD_POLL: BallotService(resources).discard_draft,
        StepKind.CLOSE_POLL: PollService(resources).close_if_due,
        StepKind.DISCARD_NIGHT: NightService(resources).discard_draft,
        StepKind.SETTLE_DATE: DatePollService(resources).close_if_due,
        StepKind.OPEN_NIGHT: NightStepService(resources).open_night,
        StepKind.REFILL_BALLOT: NightStepService(resources).refill_ballot,
        StepKind.END_TURN: NightStepService(resources).end_turn,
        StepKind.FETCH_RUNTIME: NightStepService(resources).apply_film_runtime,
        StepKind.REMIND: NightStepService(resources).send_reminder,
        StepKind.START_NIGHT: NightStepService(resources).start_night,
        StepKind.END_NIGHT: RevealService(resources).request_ratings,
        StepKind.REVEAL: RevealService(resources).reveal_if_ready,
        StepKind.EXPIRE_SHEET: SheetService(resources).expire_sheet,
    }
    await steps[step](job.club_id, job.subject_id)
