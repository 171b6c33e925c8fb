"""Public responses, and the prompt to share ratings made outside the club."""

import logging

from bot.interactions.context import InteractionContext
from bot.views.card import Card
from bot.views.clubs import privacy
from bot.views.ratings import ratings
from core.errors import StorageError
from core.models.requester import Requester
from core.services.catalogue.films import FilmService
from core.services.clubs.privacy import PrivacyService
from core.services.ratings.ratings import SavedRating

log = logging.getLogger(__name__)


async def publish_card(ctx: InteractionContext, card: Card) -> None:
    """Post `card` publicly, then prompt once to share any ratings hidden from the club."""
    await ctx.send(card, public=True)
    await prompt_history_sharing(ctx)


async def resolve_requester(ctx: InteractionContext, *, shared: bool, film_id: int) -> Requester:
    """Return the requester for a response about `film_id`, as a public one if `shared` is True.

    Sharing also adds the film to the club.
    """
    if shared and film_id:
        await FilmService(ctx.resources).add_film_to_club(ctx.requester, film_id)
    return ctx.requester.as_public(shared)


async def send_answer(ctx: InteractionContext, card: Card, *, shared: bool) -> None:
    """Post `card` publicly if `shared` is True, and otherwise show it ephemerally."""
    await (publish_card(ctx, card) if shared else ctx.show(card))


async def announce_rating(ctx: InteractionContext, rating: SavedRating) -> None:
    """Confirm a saved rating: ephemerally if it is sealed, and otherwise publicly."""
    if rating.is_sealed:
        await ctx.send(ratings.build_sealed_rating_card(rating))
    else:
        await publish_card(ctx, ratings.build_rated_card(rating, in_club=ctx.requester.is_in_club))


async def prompt_history_sharing(ctx: InteractionContext) -> None:
    """Ask the member, at most once, whether the club may see their ratings from elsewhere."""
    try:
        count = await PrivacyService(ctx.resources).consume_sharing_prompt(ctx.requester)
    except StorageError as error:
        # Only log this: the member would read "nothing was saved" as referring to their rating.
        log.error("The question about sharing is put off: %s", error)
        return
    if count:
        await ctx.send(privacy.build_share_prompt_card(count))
