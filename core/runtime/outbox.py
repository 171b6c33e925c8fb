"""Journaling of messages sent to Discord, so that a restored database does not resend them."""

import logging

from core.errors import StorageError
from core.models.jobs import Job, StepKind, get_subject_table
from core.storage.engine.database import Database
from core.storage.engine.journal import Journal, compute_fingerprint
from core.storage.restore import recovery

log = logging.getLogger(__name__)


class Outbox:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._journal = Journal(db.path)
        self._has_lost_messages = False

    async def mark_lost_messages(self) -> None:
        """At startup, flag the journal's sent messages that the database has no record of."""
        last_job_id = await recovery.get_last_id(self._db, "jobs")
        unsent_job_ids = await recovery.list_unsent_job_ids(self._db)
        self._has_lost_messages = await self._journal.mark_lost_messages(
            last_job_id, unsent_job_ids
        )
        if self._has_lost_messages:
            # Skip their ids, so that their buttons cannot refer to a new poll or night.
            async with self._db.begin_transaction() as tx:
                for table, max_id in await self._journal.list_max_ids():
                    await recovery.advance_id_sequence(tx, table, max_id)

    async def recover_object_id(self, job: Job) -> Job:
        """Return `job`, with the `discord_object_id` of a matching lost message or event if any."""
        if not self._has_lost_messages or job.discord_object_id or isinstance(job.kind, StepKind):
            return job
        return job._replace(
            discord_object_id=await self._journal.find_lost_object_id(
                await self._compute_fingerprint(job)
            )
        )

    async def record_sent_message(self, job: Job, discord_object_id: int | None) -> None:
        if discord_object_id is None or discord_object_id == job.discord_object_id:
            return
        subject = (get_subject_table(job.kind), job.subject_id)
        try:
            await self._journal.record_sent_message(
                discord_object_id, await self._compute_fingerprint(job), job.id, *subject
            )
        except StorageError as error:  # The message was sent, so the job must not fail.
            log.warning("%s", error)

    async def _compute_fingerprint(self, job: Job) -> bytes:
        return compute_fingerprint(*await recovery.get_message_identity(self._db, job))
