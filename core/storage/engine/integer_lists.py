"""Parsing of integer lists that a query concatenated with `group_concat`.

One string per column converts to NumPy several times faster than one tuple per row.
"""

import numpy as np

from core.recommend.arrays import Ints


def parse_integer_list(comma_separated: str | None) -> Ints:
    if not comma_separated:
        return np.empty(0, np.int64)
    # Without `count`, NumPy allocates 32 KB and shrinks it in place. That fragments the heap with
    # free blocks just too small to reuse, and a busy process grows by hundreds of MB.
    return np.fromstring(comma_separated, np.int64, comma_separated.count(",") + 1, sep=",")
