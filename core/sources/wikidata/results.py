"""SPARQL JSON results. JSON is requested because, unlike CSV, a truncated document is invalid."""

import re
import sys
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel

from core.sources.wikidata.queries import ENTITY

_ITEM_PATTERN = re.compile(r"Q[1-9]\d{0,8}")


class Value(NamedTuple):
    text: str
    """The literal value, or the id if the value is an item."""
    detail: str
    """A date's precision, a runtime's unit, a score's date or a position's series."""


Statements = defaultdict[str, list[Value]]
"""The values of one item, by variable name."""


@dataclass(frozen=True, slots=True)
class _Term:
    value: str = ""

    @property
    def text(self) -> str:
        return sys.intern(self.value.removeprefix(ENTITY))


class _Results(BaseModel):
    bindings: list[dict[str, _Term]]


class QueryResponse(BaseModel):
    results: _Results

    @property
    def row_count(self) -> int:
        return len(self.results.bindings)

    def merge_into(self, statements_by_item: dict[str, Statements]) -> None:
        """Add each row's variables to the statements of its `?item`, with its `?detail`."""
        unbound = _Term()
        for row in self.results.bindings:
            item, detail = row.get("item", unbound).text, row.get("detail", unbound).text
            if is_item(item):
                statements = statements_by_item.setdefault(item, Statements(list))
                for variable in row.keys() - {"item", "detail"}:
                    statements[variable].append(Value(row[variable].text, detail))


def is_item(text: str) -> bool:
    """Return True if `text` is an item id. An unknown value is an IRI or a blank node instead."""
    return bool(_ITEM_PATTERN.fullmatch(text))
