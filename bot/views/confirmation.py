"""The confirmation prompt shown before an irreversible action."""

from dataclasses import replace
from typing import Any

from discord import ButtonStyle

from bot.actions.confirmation import Decline
from bot.views.card import RED, Card, Component, build_button, build_row


def build_confirmation_card(
    action: Any,
    question: str,
    consequences: str,
    confirm_label: str,
    alternative_button: Component | None = None,
) -> Card:
    """Return a prompt whose confirm button reruns `action` with `confirmed=True`."""
    return Card(
        f"### {question}\n{consequences}",
        build_row(
            build_button(confirm_label, replace(action, confirmed=True), ButtonStyle.danger),
            alternative_button,
            build_button("No, go back", Decline()),
        ),
        colour=RED,
    )
