"""The offline health checks of `matinee doctor`."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from config.errors import SettingsError
from config.settings import Settings
from core.datasets.store import UnusableDatasetError, load_full_dataset, load_installed_dataset
from core.errors import ErrorCode, MatineeError
from core.services.operations.backups import (
    MAX_RETENTION_PERIOD,
    describe_recovery_options,
    require_intact_database,
)
from core.services.operations.data_directory import has_recent_heartbeat
from core.sources.contact import describe_contact_problem
from core.sources.wikidata.page_store import PageStore
from core.storage.engine import backup_files, schema
from core.storage.engine.journal import Journal, get_journal_path

MIN_FREE_BYTES = 100 * 2**20


class CheckResult(NamedTuple):
    check: str
    passed: bool
    detail: str


def run_local_checks(settings: Settings) -> Iterator[CheckResult]:
    checks: dict[str, Callable[[Settings], str]] = {
        "token": _check_token,
        "data folder": _check_data_directory,
        "database": _check_database,
        "backups": _check_backups,
        "journal": _check_journal,
        "catalogue": _check_catalogue,
        "facts": _check_facts,
        "contact": _check_contact,
        "bot": _check_heartbeat,
    }
    for name, check in checks.items():
        try:
            yield CheckResult(name, True, check(settings))
        except (MatineeError, SettingsError, OSError) as error:
            yield CheckResult(name, False, str(error))


def _check_token(settings: Settings) -> str:
    if not re.fullmatch(r"[\w-]+\.[\w-]+\.[\w-]+", settings.require_discord_token()):
        raise MatineeError(
            "DISCORD_TOKEN does not look like a bot's token, which has three parts between dots. "
            "Copy it from the Bot page, not the OAuth2 page.",
            ErrorCode.INVALID_TOKEN,
        )
    return "is set; only `matinee run` can tell whether Discord accepts it"


def _check_data_directory(settings: Settings) -> str:
    directory = settings.data_dir
    directory.mkdir(parents=True, exist_ok=True)
    if not os.access(directory, os.W_OK):
        raise MatineeError(
            f"{directory} cannot be written. Check its owner.", ErrorCode.FILE_ACCESS_FAILED
        )
    free_bytes = shutil.disk_usage(directory).free
    if free_bytes < MIN_FREE_BYTES:
        raise MatineeError(
            f"{directory} has only {free_bytes / 2**20:.0f} MiB free. Make room.",
            ErrorCode.RESOURCE_EXHAUSTED,
        )
    return f"{directory}, {free_bytes / 2**30:.1f} GiB free"


def _check_database(settings: Settings) -> str:
    path = settings.database_path
    require_intact_database(path)
    if not path.exists() or not path.stat().st_size:
        return "will be made at the first start"
    try:
        version = backup_files.verify_database(path)
    except MatineeError as error:
        raise MatineeError(f"{error} {describe_recovery_options(path)}", error.code) from error
    schema.require_supported_version(version, path)
    return f"sound, format {version}, {path.stat().st_size / 2**20:.1f} MiB"


def _check_backups(settings: Settings) -> str:
    ages = backup_files.list_backup_ages(settings.database_path)
    if expired_backups := [file for file, age in ages.items() if age > MAX_RETENTION_PERIOD]:
        raise MatineeError(
            f"{expired_backups[0]} is older than the {MAX_RETENTION_PERIOD.days} days "
            "that the privacy policy allows. "
            "Start the bot, or see in its log why the daily backup fails.",
            ErrorCode.HEALTH_CHECK_FAILED,
        )
    if future_dated := [file for file, age in ages.items() if age < timedelta()]:
        raise MatineeError(
            f"{future_dated[0]} is dated in the future. Check the clock. "
            "If it is right, a running bot corrects the date within a day.",
            ErrorCode.HEALTH_CHECK_FAILED,
        )
    backups = [file for file in ages if file.suffix == ".db"]
    if daily_backups := [file for file in backups if file.stem.endswith("daily")]:
        backup_files.verify_database(daily_backups[-1])
    return f"{len(backups)}, the newest {backups[-1].name}" if backups else "none yet"


def _check_journal(settings: Settings) -> str:
    if not get_journal_path(settings.database_path).exists():
        return "will be made at the next start"
    Journal(settings.database_path).verify_integrity()
    return "sound"


def _check_catalogue(settings: Settings) -> str:
    try:
        dataset = load_full_dataset(settings.catalogue_dir) or load_installed_dataset(
            settings.catalogue_dir
        )
    except UnusableDatasetError as error:
        raise MatineeError(
            f"The full catalogue {error}, so the starter is used. Run `matinee catalog update`.",
            ErrorCode.CATALOGUE_UNUSABLE,
        ) from error
    summary = f"{dataset.name}, {len(dataset.catalogue):,} films"
    if not dataset.is_starter:
        return summary
    return f"{summary}; still to come: the full catalogue, by {_describe_updater(settings)}"


def _check_facts(settings: Settings) -> str:
    status = PageStore(settings.catalogue_dir).get_status(time.time())
    parts = ["new films were not fetched yet"]
    if status.recent_fetched_at is not None:
        fetched_at = datetime.fromtimestamp(status.recent_fetched_at, UTC)
        parts = [f"new films were last fetched on {fetched_at:%Y-%m-%d}"]
        if status.is_stale:
            parts.append("recent releases may be missing")
    if not settings.sparql_urls:
        parts.append("MATINEE_SPARQL_URL is off")
    elif status.pending_stages:
        stages = ", ".join(status.pending_stages)
        parts.append(f"still to come: {stages}, by {_describe_updater(settings)}")
    elif status.is_stale:
        parts.append("run `matinee catalog update --only wikidata`")
    return "; ".join(parts)


def _describe_updater(settings: Settings) -> str:
    return "`matinee run`" if settings.auto_catalog else "`matinee catalog update`"


def _check_contact(settings: Settings) -> str:
    """Raise `MatineeError` if the contact setting is invalid. It is optional, so empty passes."""
    problem = describe_contact_problem(settings.contact)
    if problem and settings.contact:
        raise MatineeError(problem, ErrorCode.HEALTH_CHECK_FAILED)
    return problem or settings.contact


def _check_heartbeat(settings: Settings) -> str:
    return "running and connected" if has_recent_heartbeat(settings.data_dir) else "not connected"
