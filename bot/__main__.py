"""The entry point for `python -m bot`, which is equivalent to the `matinee` command."""

from bot.cli.app import main

main()
