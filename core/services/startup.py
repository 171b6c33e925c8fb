"""Application startup: opening the database and dataset, and crash recovery."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from config.settings import Settings
from core.models.requester import Clock
from core.runtime.active_dataset import ActiveDataset
from core.runtime.container import Resources
from core.services.clubs.withdrawals import WithdrawalService, replay_journal
from core.services.operations.backups import require_intact_database
from core.storage.engine.database import open_database


@asynccontextmanager
async def open_resources(
    settings: Settings, clock: Clock, catalogue_dir: Path | None = None
) -> AsyncIterator[Resources]:
    """Open the database and the active dataset, run crash recovery, and yield the `Resources`.

    Recovery marks lost messages, replays the withdrawal journal and reconciles the stored films
    with the catalogue. `catalogue_dir` overrides `settings.catalogue_dir`.
    """
    require_intact_database(settings.database_path)
    async with open_database(settings.database_path) as db:
        active_dataset = await ActiveDataset.open(catalogue_dir or settings.catalogue_dir)
        async with aclosing(Resources(settings, db, active_dataset, clock)) as resources:
            # This runs first, so that the jobs which a replay schedules get unused ids.
            await resources.outbox.mark_lost_messages()
            async with replay_journal(db) as has_replayed:
                await resources.reconciler.reconcile_films()
            if has_replayed:
                await WithdrawalService(resources).purge_deleted_data()
            yield resources
