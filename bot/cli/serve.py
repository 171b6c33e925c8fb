"""The `matinee run` and `matinee demo` commands."""

import signal
from contextlib import suppress
from importlib.util import find_spec
from typing import Annotated
lazy import asyncio
lazy import webbrowser

import typer

from bot.cli.output import print_notice
from core.errors import ErrorCode, MatineeError
lazy from bot.demo.server import open_demo
lazy from bot.runner import run_bot
lazy from config.logs import configure_logging
lazy from config.settings import Settings, load_settings


def run_server() -> None:
    """Run the bot. Needs DISCORD_TOKEN."""
    settings = load_settings()
    token = settings.require_discord_token()
    configure_logging(settings, MatineeError)

    asyncio.run(run_bot(settings, token))


def run_demo(
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
) -> None:
    """Try the real bot in a local Discord-like page."""
    if find_spec("simcord") is None:
        raise MatineeError(
            "The demo needs the `demo` extra. In a clone, run: make demo",
            ErrorCode.FEATURE_DISABLED,
        )

    settings = load_settings()
    configure_logging(settings.model_copy(update={"log_level": "WARNING"}), MatineeError)
    asyncio.run(_serve_demo(settings, open_browser=browser))


async def _serve_demo(settings: Settings, *, open_browser: bool) -> None:
    async with open_demo(settings) as demo:
        server_task = asyncio.create_task(demo.preview.wait_closed())
        with suppress(NotImplementedError):  # Windows event loops have no signal handlers.
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, server_task.cancel)
        print_notice("The demo is running. Press Ctrl+C to stop it.")
        print(demo.url, flush=True)  # noqa: T201
        if open_browser:
            await asyncio.to_thread(webbrowser.open, demo.url)
        await asyncio.wait([server_task])
