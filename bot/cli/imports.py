"""The `matinee import --dry-run` command, which shows how an export file would be parsed."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.output import print_notice, print_table
from core.errors import ErrorCode, MatineeError
lazy from config.settings import load_settings
lazy from core.catalogue.title_matching import is_known_title
lazy from core.datasets.store import load_installed_dataset
lazy from core.formats.export_reader import read_export
lazy from core.formats.exports.entries import EntryKind
lazy from core.formats.exports.limits import MAX_FILE_BYTES
lazy from core.services.imports.plan import (
    REPORT_COLUMNS,
    ImportChoices,
    count_statuses,
    plan_import,
)


def run_import(
    file: Annotated[Path, typer.Argument(help="From Letterboxd, IMDb or the like, or a sheet.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only print the reading. Required.")
    ] = False,
    scale: Annotated[
        int | None,
        typer.Option(min=2, max=100, help="The top of the scale, where the file does not fix it."),
    ] = None,
    member: Annotated[
        str | None, typer.Option(help="Whose ratings to read, where the file has several people's.")
    ] = None,
    every_kind: Annotated[
        bool, typer.Option("--all", help="List watched films and watchlists too.")
    ] = False,
) -> None:
    """Show how another site's export would be read."""
    if not dry_run:
        raise MatineeError(
            "Ratings belong to a member: use /import in Discord, or add --dry-run.",
            ErrorCode.MISSING_OPTION,
        )

    with file.open("rb") as stream:
        data = stream.read(MAX_FILE_BYTES + 1)
    dataset = load_installed_dataset(load_settings().catalogue_dir)
    export = read_export(data, file.name, partial(is_known_title, dataset.catalogue))
    people = export.people
    if people and (member or "").casefold() not in map(str.casefold, people):
        raise MatineeError(
            f"{file.name} holds the ratings of {len(people):,} people, such as "
            f"{', '.join(people[:5])}. Name one with --member.",
            ErrorCode.MISSING_OPTION,
        )
    export = export.filter_by_person(member) if people else export
    lines = plan_import(export, dataset.catalogue, ImportChoices(scale))
    listed_lines = [line for line in lines if every_kind or line.entry.kind is EntryKind.RATING]
    print_table(REPORT_COLUMNS, (line.to_report_row() for line in listed_lines))

    counts = ", ".join(
        f"{n:,} {status}" for status, n in count_statuses(listed_lines).most_common()
    )
    print_notice(f"Read as {export.source}: {counts or 'no ratings'}.")
    if unlisted_count := len(lines) - len(listed_lines):
        print_notice(f"Watched films and watchlist entries, which --all lists: {unlisted_count:,}.")
    for remark in export.remarks:
        print_notice(remark)
    if scale and not export.unscaled_scores:
        print_notice("The file fixes its own scale, so --scale is not used.")
    if export.unscaled_scores and not scale:
        lowest, highest = min(export.unscaled_scores), max(export.unscaled_scores)
        print_notice(
            f"The file does not fix its scale, and its ratings run from {lowest:g} to {highest:g}. "
            "Give the top of the scale to see the stars, as in --scale 10."
        )
