"""The /help card: the command list and suggested next steps."""

from typing import NamedTuple

from bot.actions.base import Action
from bot.actions.clubs import ShowSetup
from bot.actions.diaries import AskUsername, OfferImport
from bot.actions.predictions import Recommend, StartQuickRate
from bot.views.card import Card, build_button, build_row
from bot.views.text import format_subtext, join_lines
from core.models.requester import Requester
from core.services.clubs.onboarding import OnboardingProgress

SECTIONS = {
    "Rate": ["rate", "unrate", "quickrate", "import", "letterboxd", "ratings"],
    "Find a film": ["recommend", "predict", "film", "watchlist"],
    "Watch together": ["together", "nominate", "backlog", "poll", "night"],
    "Look back": ["top", "stats", "year"],
    "About you": ["bias", "compare", "export", "privacy"],
    "For managers": ["settings", "manage"],
}
"""Command names by heading, in display order. Unlisted commands appear under "More"."""

ONBOARDING_RATING_COUNT = 10
"""The number of ratings at which /help stops suggesting that a member add more."""
MAX_SUGGESTIONS = 3


class Suggestion(NamedTuple):
    text: str
    label: str | None = None
    action: Action | None = None


_SET_UP = Suggestion("- Set the club's time zone, channel and first night.", "Set up", ShowSetup())
_RATE = Suggestion(
    "- Rate a few films, so that I learn your taste.", "Quick rate", StartQuickRate()
)
_IMPORT = Suggestion("- Rated elsewhere? Bring those ratings here.", "Import", OfferImport())
_NOMINATE = Suggestion("- Put a film forward for the club with `/nominate`.")
_FOLLOW = Suggestion(
    "- On Letterboxd? Have your diary count here.", "Follow Letterboxd", AskUsername()
)
_RECOMMEND = Suggestion("- Find something to watch.", "Recommend", Recommend())


def build_help_card(
    descriptions: dict[str, str], steps: list[Suggestion], catalogue_status: str | None
) -> Card:
    """Return the /help card. `descriptions` maps each command's name to its description."""
    categorized_commands = {"help"}.union(*SECTIONS.values())
    sections = SECTIONS | {"More": sorted(descriptions.keys() - categorized_commands)}
    return Card(
        "## Matinee\nRate films, and I predict what you would give the rest.",
        join_lines("### Next for you", *(step.text for step in steps)),
        build_row(
            *(build_button(step.label, step.action) for step in steps if step.label and step.action)
        ),
        catalogue_status,
        *(
            join_lines(f"### {heading}", *(f"`/{name}` {descriptions[name]}" for name in names))
            for heading, names in sections.items()
            if names
        ),
        format_subtext(
            "A prediction is the average rating + your bias (how harsh or generous you are) + "
            "the film's bias (how well liked it is) + your taste."
        ),
        format_subtext(
            "Films and community ratings are from MovieLens (GroupLens, University of Minnesota)."
        ),
    )


def list_next_steps(progress: OnboardingProgress, requester: Requester) -> list[Suggestion]:
    """Return the requester's incomplete onboarding steps by priority, then a Recommend step."""
    is_new = progress.rating_count < ONBOARDING_RATING_COUNT
    applicability = {
        _SET_UP: requester.is_manager and not progress.club_has_nights,
        _RATE: is_new,
        _IMPORT: is_new,
        _NOMINATE: requester.is_in_club and not is_new and not progress.has_nominated,
        _FOLLOW: progress.can_follow_diary,
    }
    applicable_steps = [step for step, is_applicable in applicability.items() if is_applicable]
    return [*applicable_steps[:MAX_SUGGESTIONS], _RECOMMEND]
