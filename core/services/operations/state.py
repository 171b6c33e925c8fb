"""A key-value store for small values that persist across restarts."""

from core.services.service import Service
from core.storage.queries import state


class StateService(Service):
    async def get_value(self, key: str) -> str | int | None:
        return await state.get_state_value(self._db, key)

    async def set_value(self, key: str, value: str | int) -> None:
        async with self._db.begin_transaction() as tx:
            await state.set_state_value(tx, key, value)
