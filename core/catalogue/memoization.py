"""Caches for values that depend only on a catalogue, which is immutable."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary


def cache_per_catalogue[C, K: Hashable, V](
    max_size: int,
) -> Callable[[Callable[[C, K], V]], Callable[[C, K], V]]:
    """Memoize `function(catalogue, key)`. Callers share the result, so they must not modify it.

    Unlike `functools.lru_cache`, it does not keep a replaced catalogue in memory. A catalogue's
    cache is emptied when it has `max_size` entries, which needs no lock between threads.
    """

    def decorate(function: Callable[[C, K], V]) -> Callable[[C, K], V]:
        caches = WeakKeyDictionary[Any, dict[K, V]]()

        @wraps(function)
        def get_cached_value(catalogue: C, key: K, /) -> V:
            try:
                return caches[catalogue][key]
            except KeyError:
                pass
            cache = caches.setdefault(catalogue, {})
            if len(cache) >= max_size:
                cache.clear()
            value = cache[key] = function(catalogue, key)
            return value

        return get_cached_value

    return decorate
