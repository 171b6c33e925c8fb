"""The /privacy card, the sharing prompt, and confirmations for leaving and erasing data."""

from discord import ButtonStyle

from bot.actions.clubs import EraseData, LeaveClub, SetSharing
from bot.views.card import Card, build_button, build_row
from bot.views.confirmation import build_confirmation_card
from bot.views.text import format_count, format_subtext, join_lines
from core.models.people import ParticipationCounts, SharingLevel
from core.services.clubs.privacy import PrivacyReport


def build_privacy_card(report: PrivacyReport, status_text: str | None = None) -> Card:
    stored_counts = report.stored_counts
    shares_all = report.sharing is SharingLevel.ALL
    sharing_button = build_button(
        "Share only what I rate here" if shares_all else "Share all my ratings here",
        SetSharing(everything=not shares_all),
        ButtonStyle.primary,
    )
    return Card(
        status_text,
        join_lines(
            "### What I store about you",
            f"- {format_count(stored_counts.rating_count, 'rating')} "
            f"and {format_count(stored_counts.note_count, 'note')}",
            f"- {format_count(stored_counts.mark_count, 'film')} on your lists, "
            f"and {stored_counts.added_film_count:,} that you added",
            f"- your name and sharing choice in {format_count(stored_counts.club_count, 'club')}",
            "- your Discord id, and your votes, nominations and RSVPs",
            format_subtext("`/export` gives you a copy."),
        ),
        f"### What this club sees\n{_describe_club_visibility(report)}" if report.in_club else None,
        build_row(
            sharing_button if report.in_club else None,
            build_button("Leave this club", LeaveClub()) if report.sharing else None,
            build_button("Erase everything", EraseData(), ButtonStyle.danger),
        ),
    )


def _describe_club_visibility(report: PrivacyReport) -> str:
    if report.sharing is None:
        return "Nothing. You join the club when you rate a film here, or share your ratings."
    visible_count_text = format_count(report.visible_rating_count, "rating")
    if report.sharing is SharingLevel.ALL:
        return (
            f"All your ratings ({visible_count_text}) and your lists. "
            "Notes stay where you wrote them."
        )
    return (
        f"Only what you gave here ({visible_count_text}). "
        "Imports, DMs and other servers stay private."
    )


def build_share_prompt_card(hidden_rating_count: int) -> Card:
    return Card(
        join_lines(
            f"### You have {format_count(hidden_rating_count, 'rating')} that this club cannot see",
            "Share them, and they count here too: in the club's averages, its group picks, and "
            "what others can look up. Your watchlist goes with them; your notes do not.",
            format_subtext(
                "If not, just dismiss this. I won't ask again, and `/privacy` can change it."
            ),
        ),
        build_row(
            build_button("Share with this club", SetSharing(everything=True), ButtonStyle.primary)
        ),
    )


def build_leave_confirmation(participation: ParticipationCounts) -> Card:
    consequences = join_lines(
        "It will stop seeing your ratings. You keep them all.", describe_withdrawals(participation)
    )
    return build_confirmation_card(LeaveClub(), "Leave this club?", consequences, "Yes, leave")


def describe_withdrawals(participation: ParticipationCounts) -> str | None:
    """Return the list of what is withdrawn when a member leaves or is removed, or None."""
    withdrawal_lines = [
        f"- {text}"
        for item_count, text in (
            (
                participation.nomination_count,
                format_count(participation.nomination_count, "nomination"),
            ),
            (
                participation.voted_poll_count,
                f"the votes in {format_count(participation.voted_poll_count, 'open poll')}",
            ),
            (participation.rsvp_count, format_count(participation.rsvp_count, "RSVP")),
            (
                participation.sheet_rating_count,
                "the column of the club's sheet, "
                f"with {format_count(participation.sheet_rating_count, 'rating')} "
                "not yet accepted",
            ),
        )
        if item_count
    ]
    return join_lines("These are withdrawn:", *withdrawal_lines) if withdrawal_lines else None


def build_erase_confirmation() -> Card:
    return build_confirmation_card(
        EraseData(),
        "Erase everything?",
        "Your ratings, notes, lists, nominations, votes and RSVPs go, in every server. This "
        "cannot be undone, so `/export` first if you want a copy. Messages already posted in "
        "channels stay.",
        "Yes, erase everything",
    )
