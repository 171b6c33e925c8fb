"""The catalogue's films that a person may have seen under another title or year."""

import asyncio
from collections.abc import Collection

import numpy as np

from core.catalogue.similar_titles import find_similar_ids
from core.recommend.arrays import Ints
from core.runtime.contexts import PredictionContext
from core.storage.engine.database import Reader
from core.storage.queries.imports import unmatched_titles


async def find_possibly_seen_ids(
    db: Reader, context: PredictionContext, person_ids: Collection[int]
) -> Ints:
    """Return each id once for every person of `person_ids` who may have seen that film.

    Rows hidden from the club are used only for a private reply about the requester alone.
    """
    requester, catalogue = context.requester, context.dataset.catalogue
    is_private = not requester.is_public and [*person_ids] == [requester.person_id]
    film_lists = await unmatched_titles.list_seen_films(
        db, person_ids, None if is_private else requester.scope_id
    )

    def find_ids() -> list[int]:
        return [film_id for films in film_lists for film_id in find_similar_ids(catalogue, films)]

    return np.array(await asyncio.to_thread(find_ids) if film_lists else [], np.int64)
