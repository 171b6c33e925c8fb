"""Pagination of long lists."""

from dataclasses import dataclass
from math import ceil


@dataclass(frozen=True, slots=True)
class PagePosition:
    index: int
    """The zero-based index of the page."""
    page_count: int
    offset: int
    item_count: int


@dataclass(frozen=True, slots=True)
class Page[T]:
    items: list[T]
    position: PagePosition


def locate_page(page_index: int, item_count: int, page_size: int) -> PagePosition:
    """Return the position of page `page_index`, clamped to the pages that exist.

    The index can be out of range if the list has shrunk since its button was posted.
    """
    page_count = max(ceil(item_count / page_size), 1)
    page_index = min(max(page_index, 0), page_count - 1)
    return PagePosition(page_index, page_count, page_index * page_size, item_count)
