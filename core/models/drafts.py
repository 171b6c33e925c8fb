"""Drafts: stored commands that wait for their author to choose between matching films."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from core.catalogue.film import Film

FilmSnapshot = dict[str, list[dict[str, Any]]]
"""Database rows by table name. Each row maps column names to values."""


@dataclass(frozen=True, slots=True)
class FilmChange:
    """The database rows for one film before and after a command, from which it can be undone."""

    film: Film
    before: FilmSnapshot
    after: FilmSnapshot


class Draft(NamedTuple):
    action: str
    """The command, as serialized by the front end."""
    query_text: str
    change: FilmChange | None = None
    """What the command changed, if it has already run on a film that may be the wrong match."""
