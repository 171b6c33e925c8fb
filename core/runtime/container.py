"""The dependency container for the objects that exist once per process."""

from config.settings import Settings
from core.models.requester import Clock
from core.runtime.active_dataset import ActiveDataset
from core.runtime.contexts import ContextCache
from core.runtime.job_queue import JobQueue
from core.runtime.lookups import FilmLookupClient
from core.runtime.outbox import Outbox
from core.runtime.reconciler import Reconciler
from core.runtime.worker import WorkerProcess
from core.sources.letterboxd import FeedClient
from core.storage.engine.database import Database


class Resources:
    """The database, caches, job queue, HTTP clients and worker process that services share."""

    def __init__(
        self, settings: Settings, db: Database, active_dataset: ActiveDataset, clock: Clock
    ) -> None:
        self.settings = settings
        self.db = db
        self.active_dataset = active_dataset
        self.clock = clock
        self.contexts = ContextCache(db, active_dataset)
        self.reconciler = Reconciler(db, active_dataset)
        self.job_queue = JobQueue(db, clock)
        self.outbox = Outbox(db)
        self.lookups = FilmLookupClient(settings)
        self.feeds = FeedClient(settings, clock)
        self.worker = WorkerProcess(settings.database_path, active_dataset)

    async def aclose(self) -> None:
        self.worker.close()
        await self.lookups.close()
