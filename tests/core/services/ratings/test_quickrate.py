import numpy as np
import pytest

from config.settings import load_settings
from core.models.ratings import Mark
from core.models.requester import Requester
from core.recommend.arrays import RatingHistory
from core.recommend.member import fit_member
from core.recommend.ranking.elicitation import select_elicitation_films
from core.services.predictions.evidence import has_evidence
from core.services.ratings.lists import MarkService
from core.services.ratings.quickrate import QuickRateService
from core.services.startup import open_resources


@pytest.mark.parametrize("mark", Mark)
async def test_only_havent_seen_says_what_else_one_has_not_seen(data_dir, dataset, mark):
    community, requester, no_ids = (
        dataset.community,
        Requester(1, "Ann", scope_id=10),
        np.empty(0, int),
    )
    popular_films = community.pool_films.take(slice(40))
    old = popular_films.ids[popular_films.years < 1995]
    newcomer = fit_member(community, RatingHistory(popular_films.take(no_ids), np.empty(0)))

    async with open_resources(load_settings(), lambda: 1_800_000_000) as resources:
        for film_id in old.tolist():
            await MarkService(resources).add_mark(requester, film_id, mark)
        question = await QuickRateService(resources).get_question(requester)
        pool = community.pool_films
        obscure = pool.ids[~has_evidence(await resources.contexts.get_context(requester), pool)]

    [if_unseen] = select_elicitation_films(newcomer, community, old, limit=1, skip=obscure)
    [if_skipped] = select_elicitation_films(
        newcomer, community, no_ids, limit=1, skip=np.append(old, obscure)
    )
    assert if_unseen != if_skipped
    assert question.film.id == (if_unseen if mark is Mark.UNSEEN else if_skipped)
