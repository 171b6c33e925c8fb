"""A simulated user who sends interactions through the fake Discord."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from tests.support.loopback import payloads
from tests.support.loopback.exchange import Exchange, Message
from tests.support.loopback.payloads import DEFAULT_PERMISSIONS, MANAGE_SERVER, Json
from tests.support.loopback.server import FakeDiscord

COMMAND, COMPONENT, AUTOCOMPLETE, FORM = 2, 3, 4, 5
BUTTON, MENU, TEXT_INPUT, LABEL = 2, 3, 4, 18
FIRST_PERSON_ID = 3 * 10**17

_OPTION_TYPES = {str: 3, int: 4, bool: 5, float: 10}
_SUBCOMMAND, _USER, _ATTACHMENT = 1, 6, 11


class Upload(NamedTuple):
    name: str
    content: bytes


@dataclass(frozen=True)
class Person:
    """A user in one server. Each method sends an interaction and returns an awaitable Exchange."""

    discord: FakeDiscord
    number: int
    server_id: int
    manager: bool = False

    @property
    def id(self) -> int:
        return FIRST_PERSON_ID + self.number

    def slash(self, name: str, /, **options: Any) -> Exchange:
        resolved: Json = {}
        option_payloads = [
            self._build_option(key, value, resolved) for key, value in options.items()
        ]
        return self._send(
            COMMAND, _build_command_data(name, option_payloads) | {"resolved": resolved}
        )

    def autocomplete(self, text: str, command: str = "rate", option: str = "film") -> Exchange:
        focused_option = {
            "name": option,
            "type": _OPTION_TYPES[str],
            "value": text,
            "focused": True,
        }
        return self._send(AUTOCOMPLETE, _build_command_data(command, [focused_option]))

    def click(self, card: Message, label: str, nth: int = 0) -> Exchange:
        ids = [part["custom_id"] for part in card.parts if part.get("label") == label]
        if not ids:
            raise LookupError(f"no button {label!r} on {card!r}")
        return self.press(card, ids[nth])

    def press(self, card: Message, custom_id: str) -> Exchange:
        return self._send(COMPONENT, {"component_type": BUTTON, "custom_id": custom_id}, card)

    def choose(self, card: Message, *positions: int, nth: int = 0) -> Exchange:
        """Select the options at `positions` in the `nth` select menu of `card`."""
        menu = [part for part in card.parts if part["type"] == MENU][nth]
        values = [menu["options"][position]["value"] for position in positions]
        data = {"component_type": MENU, "custom_id": menu["custom_id"], "values": values}
        return self._send(COMPONENT, data, card)

    def submit(self, form_exchange: Exchange, /, **values: str) -> Exchange:
        """Submit the form that `form_exchange` opened, with `values` keyed by custom id."""
        form = form_exchange.reply
        fields = [
            {"type": part["type"], "custom_id": part["custom_id"]}
            | ({"value": value} if part["type"] == TEXT_INPUT else {"values": [value]})
            for part in form.parts
            if (value := values.get(part.get("custom_id", ""))) is not None
        ]
        labels = [{"type": LABEL, "component": field} for field in fields]
        data = {"custom_id": form.payload["custom_id"], "components": labels}
        return self._send(FORM, data, form_exchange.original)

    def _send(self, kind: int, data: Json, source_message: Message | None = None) -> Exchange:
        permissions = DEFAULT_PERMISSIONS | (MANAGE_SERVER if self.manager else 0)
        payload = payloads.build_interaction(kind, data, self.server_id, self.id, permissions)
        if source_message:
            payload["message"] = source_message.payload
        return self.discord.deliver(payload, source_message)

    def _build_option(self, name: str, value: object, resolved: Json) -> Json:
        if isinstance(value, Person):
            resolved.setdefault("users", {})[str(value.id)] = payloads.build_user(value.id)
            return {"name": name, "type": _USER, "value": str(value.id)}
        if isinstance(value, Upload):
            key = str(payloads.generate_snowflake())
            self.discord.uploads[key] = value.content
            url = f"{self.discord.url}/uploads/{key}/{value.name}"
            file = {"id": key, "filename": value.name, "size": len(value.content)}
            resolved.setdefault("attachments", {})[key] = file | {"url": url, "proxy_url": url}
            return {"name": name, "type": _ATTACHMENT, "value": key}
        return {"name": name, "type": _OPTION_TYPES[type(value)], "value": value}


def _build_command_data(name: str, options: list[Json]) -> Json:
    command, _, subcommand = name.partition(" ")
    if subcommand:
        options = [{"name": subcommand, "type": _SUBCOMMAND, "options": options}]
    return {"id": "1", "name": command, "type": 1, "options": options}
