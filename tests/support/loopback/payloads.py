"""Builders of Discord API payloads, with only the fields that discord.py needs."""

import itertools
import time
from typing import Any

Json = dict[str, Any]

BOT_ID = 10**17
EPHEMERAL, LOADING = 1 << 6, 1 << 7
ADMINISTRATOR, MANAGE_SERVER = 1 << 3, 1 << 5
DEFAULT_PERMISSIONS = 1 << 10 | 1 << 11 | 1 << 31
"""The View Channel, Send Messages and Use Application Commands permissions."""

_DISCORD_EPOCH_MS = 1_420_070_400_000
_JOINED_AT = "2026-01-01T00:00:00+00:00"
_serial = itertools.count()


def generate_snowflake() -> int:
    """Return a unique snowflake id that encodes the current time."""
    return (time.time_ns() // 10**6 - _DISCORD_EPOCH_MS) << 22 | next(_serial) % 2**22


def get_channel_id(server_id: int) -> int:
    """Return the id of the server's only text channel."""
    return server_id + 1


def build_user(user_id: int) -> Json:
    name = "Matinee" if user_id == BOT_ID else f"Member {user_id % 10**6}"
    return {
        "id": str(user_id),
        "username": name,
        "discriminator": "0",
        "avatar": None,
        "bot": user_id == BOT_ID,
    }


def build_member(user_id: int, permissions: int = DEFAULT_PERMISSIONS) -> Json:
    return {
        "user": build_user(user_id),
        "roles": [],
        "joined_at": _JOINED_AT,
        "flags": 0,
        "permissions": str(permissions),
    }


def build_application() -> Json:
    return {
        "id": str(BOT_ID),
        "name": "Matinee",
        "description": "",
        "icon": None,
        "bot_public": True,
        "bot_require_code_grant": False,
        "owner": build_user(BOT_ID + 1),
        "verify_key": "",
        "flags": 0,
    }


def build_channel(channel_id: int) -> Json:
    return {
        "id": str(channel_id),
        "guild_id": str(channel_id - 1),
        "type": 0,
        "name": "films",
        "position": 0,
        "permission_overwrites": [],
    }


def build_server(server_id: int) -> Json:
    everyone_role = {
        "id": str(server_id),
        "name": "@everyone",
        "permissions": str(DEFAULT_PERMISSIONS),
    }
    bot_role = {"id": str(server_id + 2), "name": "Matinee", "permissions": str(ADMINISTRATOR)}
    return {
        "id": str(server_id),
        "name": f"Server {server_id}",
        "unavailable": False,
        "owner_id": str(BOT_ID + 1),
        "member_count": 1,
        "roles": [everyone_role, bot_role],
        "members": [build_member(BOT_ID) | {"roles": [bot_role["id"]]}],
        "channels": [build_channel(get_channel_id(server_id))],
    }


def build_message(channel_id: int) -> Json:
    return {
        "id": str(generate_snowflake()),
        "channel_id": str(channel_id),
        "author": build_user(BOT_ID),
        "type": 0,
        "flags": 0,
        "content": "",
        "components": [],
    }


def build_interaction(
    kind: int, data: Json, server_id: int, user_id: int, permissions: int
) -> Json:
    interaction_id = str(generate_snowflake())
    return {
        "id": interaction_id,
        "token": interaction_id,
        "application_id": str(BOT_ID),
        "version": 1,
        "type": kind,
        "data": data,
        "guild_id": str(server_id),
        "channel": {"id": str(get_channel_id(server_id)), "type": 0},
        "member": build_member(user_id, permissions),
        "app_permissions": str(2**53 - 1),
        "attachment_size_limit": 10 * 2**20,
        "context": 0,
    }
