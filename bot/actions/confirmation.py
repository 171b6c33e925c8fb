"""Payloads of the components on the cards of `bot.views.confirmation`."""

from bot.actions.base import Action


class Decline(Action, tag="decline"):
    pass
