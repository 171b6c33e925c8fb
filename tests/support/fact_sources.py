"""A helper that installs a small catalogue with a `facts.csv`, like a Wikidata refresh."""

import asyncio
import csv
import io
import zipfile
from typing import NamedTuple

from core.catalogue.film import WIKIDATA_ID_OFFSET
from core.services.catalogue.update import update_catalogue
from tests.support.servers.movielens_sources import FILMS, write_source


class FactRow(NamedTuple):
    item_number: int | None
    title: str
    year: int
    imdb_id: str | None = None
    tmdb_id: int | None = None
    genres: str = "Drama"

    @property
    def film_id(self):
        return WIKIDATA_ID_OFFSET + self.item_number


async def install_facts(settings, rows, films=FILMS):
    source = write_source(settings.database_path.with_name("source.zip"), films, raters=5)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["wikidata_id", *FactRow._fields[1:]])
    writer.writerows((row.item_number and f"Q{row.item_number}", *row[1:]) for row in rows)
    with zipfile.ZipFile(source, "a") as archive:
        archive.writestr("ml-32m/facts.csv", text.getvalue())
    await asyncio.to_thread(update_catalogue, settings.catalogue_dir, source, lambda *_: None)
