"""Messages stay in channels for years, so the buttons that a release posted must keep working.

Each line of `tests/formats/*-buttons.txt` has an id as that release wrote it, and then the names of
its fields. A field may be renamed there; an id is never edited. The tags `pick!` and `pages` are
left out: the first is the id of a form, which no message holds, and the second has no handler.
Format 5's `plan` exceeds the length of an id and exists only in drafts, which a migration updates.
"""

import json
import re
from dataclasses import fields
from pathlib import Path

from core.errors import MatineeError

RELEASED_BUTTON_FILES = sorted((Path(__file__).parents[2] / "formats").glob("*-buttons.txt"))


def is_extension_of(new, old):
    """Return True if the only difference is fields appended at the end."""
    if isinstance(old, list):
        return len(new) >= len(old) and all(map(is_extension_of, new, old, strict=False))
    if isinstance(old, dict):
        return all(key in new and is_extension_of(new[key], value) for key, value in old.items())
    return new == old


def parse_field_values(button_id):
    return json.loads(button_id[button_id.index("[") :])


def find_incompatibility(router, button_id, names):
    try:
        action = router.decode_action(button_id)  # This decodes only tags that have a handler.
    except MatineeError as error:
        return str(error)
    same_fields = [field.name for field in fields(action)][: len(names)] == names
    same_values = is_extension_of(
        parse_field_values(action.encode()), parse_field_values(button_id)
    )
    return None if same_fields and same_values else f"is read as {action}"


async def test_each_id_has_a_handler_and_the_same_meaning(env):
    buttons = re.findall(
        r"^(.*\])(.*)$", "".join(map(Path.read_text, RELEASED_BUTTON_FILES)), re.MULTILINE
    )
    assert buttons

    router = env.bot.router
    incompatibilities = {
        button_id: find_incompatibility(router, button_id, names.split())
        for button_id, names in buttons
    }
    assert {button_id: text for button_id, text in incompatibilities.items() if text} == {}
