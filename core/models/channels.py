"""The type of the objects that have a card in a club's channel."""

from core.models.nights import Night
from core.models.polls import Poll

ChannelSubject = Night | Poll
