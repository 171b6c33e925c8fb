"""The Discord token check for `matinee doctor --online`."""

import asyncio

import aiohttp
import discord

from config.settings import Settings
from core.errors import ErrorCode, MatineeError

TIMEOUT_SECONDS = 15


async def check_discord_token(settings: Settings) -> str:
    """Log in with the token and return a success message, or raise `MatineeError`.

    No gateway connection is opened, so a running bot is unaffected.
    """
    token = settings.require_discord_token()
    try:
        async with (
            discord.Client(intents=discord.Intents.none()) as client,
            asyncio.timeout(TIMEOUT_SECONDS),
        ):
            await client.login(token)
            return f"accepts the token of {client.user}"
    except discord.LoginFailure:
        raise MatineeError(
            "Discord refused DISCORD_TOKEN. Copy a new one.", ErrorCode.INVALID_TOKEN
        ) from None
    except (discord.HTTPException, aiohttp.ClientError, OSError, ValueError) as error:
        raise MatineeError(
            f"Discord could not be asked ({type(error).__name__}).", ErrorCode.SERVICE_UNAVAILABLE
        ) from None
