"""Re-rendering of an ephemeral card after one of its buttons changed the data."""

from bot.interactions.context import InteractionContext
from bot.views.card import build_notice_card
from core.errors import MatineeError


async def redraw_card(ctx: InteractionContext, encoded_action: str, *, fallback_text: str) -> None:
    """Re-render the card by running `encoded_action`.

    On `MatineeError`, show `fallback_text`: an error would suggest that the change was not saved.
    """
    router = ctx.bot.router
    try:
        await router.run_action(ctx, router.decode_action(encoded_action))
    except MatineeError:
        await ctx.update(build_notice_card(fallback_text))
