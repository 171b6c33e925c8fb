"""A launcher that runs `matinee ARGUMENTS…` against the fake Discord at URL.

Usage: python -m tests.support.loopback.launch URL ARGUMENTS…

The product has no setting for Discord's URL, and no hook for the patches that `--fit` applies.
"""

import argparse
import pkgutil
import sys
from collections.abc import Sequence

import discord
import yarl


def redirect_to_loopback(url: str) -> None:
    """Set discord.py's API, asset and gateway URLs to `url`, which must be on 127.0.0.1."""
    address = yarl.URL(url)
    if address.host != "127.0.0.1":
        raise SystemExit(f"{url} is not on loopback")
    discord.http.Route.BASE = f"{url}/api"
    discord.Asset.BASE = url
    discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = address.with_scheme("ws") / "gateway"


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="append", default=[], help="MODULE:FUNCTION to call first")
    parser.add_argument("--program", default="bot.cli.app:main", help="MODULE:FUNCTION to run")
    parser.add_argument("url")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args(arguments)
    redirect_to_loopback(options.url)
    for patch_name in options.fit:
        pkgutil.resolve_name(patch_name)()
    sys.argv = ["matinee", *options.arguments]
    pkgutil.resolve_name(options.program)()


if __name__ == "__main__":
    main()
