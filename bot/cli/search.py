"""The `matinee search` command."""

from typing import Annotated

import typer

from bot.cli.output import print_notice, print_table
lazy from config.settings import load_settings
lazy from core.datasets.store import load_installed_dataset
lazy from core.search.film_search import search_films


def run_search(
    text: Annotated[str, typer.Argument(help="A title, the start of one, or a link.")],
    limit: Annotated[int, typer.Option("-n", min=1, metavar="N", help="How many films.")] = 25,
) -> None:
    """Show the films that autocomplete would offer."""
    catalogue = load_installed_dataset(load_settings().catalogue_dir).catalogue
    films = search_films([catalogue], text, limit)
    print_table(
        ["movielens_id", "title", "year", "imdb_id"],
        [(film.movielens_id, film.title, film.year, film.imdb_id) for film in films],
    )
    if not films:
        print_notice("No film in the catalogue matches that.")
