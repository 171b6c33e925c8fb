"""The `matinee catalog update` command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer
lazy from rich.console import Console
lazy from rich.progress import Progress, TaskID, TimeElapsedColumn

from bot.cli.output import print_notice
lazy from config.settings import load_settings
lazy from core.services.catalogue.update import update_all_sources, update_catalogue, update_facts
lazy from core.sources.contact import describe_contact_problem


def run_catalog_update(
    source: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="ZIP_OR_FOLDER",
            help="Use this copy in MovieLens's layout instead of downloading ml-32m.",
        ),
    ] = None,
    only: Annotated[
        Literal["movielens", "wikidata"] | None,
        typer.Option(help="Ask only this source, and keep what the other gave before."),
    ] = None,
) -> None:
    """Fetch facts and new films, and fit the full catalogue. A running bot picks it up."""
    if source and only == "wikidata":
        raise typer.BadParameter("--from uses no network", param_hint="--only")
    settings, missing = load_settings(), None
    fetches_facts = settings.uses_wikimedia_sparql and not source and only != "movielens"
    if fetches_facts and (problem := describe_contact_problem(settings.contact)):
        print_notice(problem)
    with _show_progress_bars() as report:
        if only == "wikidata":
            catalogue = update_facts(settings, report)
        elif source or only:
            source_or_url = source or str(settings.catalog_url)
            catalogue = update_catalogue(settings.catalogue_dir, source_or_url, report)
        else:
            catalogue, missing = update_all_sources(settings, report)
    print_notice(f"Installed {len(catalogue):,} films in {settings.catalogue_dir}.")
    if missing:
        print_notice(f"Not all facts are up to date. {missing}")


@contextmanager
def _show_progress_bars() -> Iterator[Callable[[str, float], None]]:
    """Yield a `(step, fraction)` callback that shows one progress bar per step.

    The bars are written to standard error, and only if it is a terminal.
    """
    console = Console(stderr=True)
    columns = *Progress.get_default_columns()[:-1], TimeElapsedColumn()
    steps: dict[str, TaskID] = {}
    with Progress(*columns, console=console, disable=not console.is_terminal) as bars:

        def report(step: str, fraction: float) -> None:
            if step not in steps:
                steps[step] = bars.add_task(step, total=None)
            if fraction:
                bars.update(steps[step], total=1, completed=fraction)

        yield report
