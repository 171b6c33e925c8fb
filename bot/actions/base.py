"""`Action`: a component's payload, serialized into its custom id so that it survives restarts."""

from dataclasses import dataclass, fields
from functools import cache
from typing import Any, ClassVar, Self, dataclass_transform

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json


@dataclass_transform(frozen_default=True)
@dataclass(frozen=True)
class Action:
    """The base class of component payloads. Each subclass becomes a frozen dataclass.

    Fields may be numbers, enums, short strings and named tuples. `tag` selects the handler. Posted
    buttons persist for years, so never reuse a tag, and add new fields last, with a default.
    """

    tag: ClassVar[str]

    def __init_subclass__(cls, tag: str = "") -> None:
        cls.tag = tag
        dataclass(frozen=True)(cls)

    def encode(self) -> str:
        """Return the tag followed by the field values as a JSON array, such as `rate[2571,4.5]`."""
        return self.tag + to_json([getattr(self, field.name) for field in fields(self)]).decode()

    @classmethod
    def decode(cls, text: str) -> Self:
        """Parse the output of `encode`. Raise `ValueError` if `text` does not fit this class."""
        values = from_json(text.removeprefix(cls.tag).encode())
        action_type: type = cls
        names = [field.name for field in fields(cls)]
        if not isinstance(values, list) or len(values) > len(names):
            raise ValueError(f"not a {cls.__name__}")
        action: Self = _get_type_adapter(action_type).validate_python(
            dict(zip(names, values, strict=False))
        )
        return action


class FilmAction(Action):
    """An action on one film, which can be stored as a draft until `film_id` is resolved.

    See `bot.interactions.film_picking`.
    """

    film_id: int = 0


def parse_tag(text: str) -> str:
    return text.partition("[")[0]


@cache
def _get_type_adapter(action_type: type) -> TypeAdapter[Any]:
    return TypeAdapter(action_type)
