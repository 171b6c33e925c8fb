"""Automatic discovery of cog classes, so that a new cog needs no registration."""

import importlib
import inspect
import pkgutil
from collections.abc import Iterator

from bot.interactions.routing import BaseCog


def find_cog_classes(package: str) -> Iterator[type[BaseCog]]:
    """Yield the `BaseCog` subclasses defined in the modules of `package`, recursively."""
    for module_info in pkgutil.walk_packages(
        importlib.import_module(package).__path__, f"{package}."
    ):
        for _, member in inspect.getmembers(
            importlib.import_module(module_info.name), inspect.isclass
        ):
            if issubclass(member, BaseCog) and member.__module__ == module_info.name:
                yield member
