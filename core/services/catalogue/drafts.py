"""Storage of a pending command (a draft) while its author chooses which film they meant."""

from core.durations import DAY
from core.errors import ErrorCode, MatineeError
from core.models.drafts import Draft
from core.services.service import Service
from core.storage.engine.database import Transaction
from core.storage.queries import drafts
from core.storage.queries.clubs import people

RETENTION_SECONDS = 7 * DAY


class DraftService(Service):
    async def save_draft(self, person_id: int, draft: Draft) -> int:
        async def save_draft(tx: Transaction) -> int:
            await people.ensure_person(tx, person_id)
            return await drafts.insert_draft(tx, person_id, draft, self._clock())

        return await self._db.write(save_draft)

    async def get_draft(self, person_id: int, draft_id: int) -> Draft:
        if (draft := await drafts.find_draft(self._db, draft_id, person_id)) is None:
            raise MatineeError(
                "That question has expired. Give the command again.", ErrorCode.DRAFT_EXPIRED
            )
        return draft

    async def delete_expired_drafts(self) -> None:
        async with self._db.begin_transaction() as tx:
            await drafts.delete_expired_drafts(tx, self._clock() - RETENTION_SECONDS)
