"""The `matinee backup`, `restore`, `doctor` and `health` commands."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.output import print_notice, print_table
from core.errors import ErrorCode, MatineeError
lazy from bot.cli.discord_check import check_discord_token
lazy from config.settings import load_settings
lazy from core.services.operations import backups
lazy from core.services.operations.backups import back_up_to
lazy from core.services.operations.data_directory import has_recent_heartbeat
lazy from core.services.operations.doctor import run_local_checks
lazy from core.services.operations.online_checks import run_online_checks


def run_backup(file: Annotated[Path, typer.Argument(help="A new file.")]) -> None:
    """Copy the database, also while the bot is running."""
    back_up_to(load_settings().database_path, file)
    print_notice(f"Backed up to {file}.")


def run_restore(file: Annotated[Path, typer.Argument(help="A backup.")]) -> None:
    """Replace the database with a backup. Stop the bot first."""
    replaced_path = backups.restore_backup(load_settings().database_path, file)
    print_notice(
        f"Restored {file}."
        + (f" The database that it replaced is {replaced_path}." if replaced_path else "")
    )


def run_doctor(
    online: Annotated[
        bool, typer.Option("--online", help="Also ask each outside service one small question.")
    ] = False,
) -> None:
    """Check the token, the data and the catalogue."""
    settings = load_settings()
    findings = list(run_local_checks(settings))
    if online:
        findings += asyncio.run(run_online_checks(settings, {"Discord": check_discord_token}))
    rows = [
        (finding.check, "ok" if finding.passed else "problem", finding.detail)
        for finding in findings
    ]
    print_table(["check", "status", "detail"], rows)
    if failed_checks := [finding.check for finding in findings if not finding.passed]:
        raise MatineeError(
            f"Found a problem with: {', '.join(failed_checks)}.", ErrorCode.HEALTH_CHECK_FAILED
        )


def run_health() -> None:
    """Succeed if a bot on this data folder is connected to Discord."""
    data_dir = load_settings().data_dir
    if not has_recent_heartbeat(data_dir):
        raise MatineeError(
            f"No bot on {data_dir} has been connected in the last minute.",
            ErrorCode.HEALTH_CHECK_FAILED,
        )
    print_notice("The bot is connected.")
