"""Downloading of files attached to a command."""

import aiohttp
import discord

from bot.interactions.context import InteractionContext
from core.errors import ErrorCode, MatineeError
from core.formats.exports.limits import check_file_size


async def download_attachment(ctx: InteractionContext, file: discord.Attachment) -> bytes:
    """Defer the interaction and return the contents of `file`.

    Raise `MatineeError` if the file is too large or the download fails.
    """
    check_file_size(file.size, file.filename)
    await ctx.defer()
    try:
        return await file.read()
    except discord.HTTPException, aiohttp.ClientError, TimeoutError:
        raise MatineeError(
            "I could not fetch the file from Discord. Send it again.", ErrorCode.DOWNLOAD_FAILED
        ) from None
