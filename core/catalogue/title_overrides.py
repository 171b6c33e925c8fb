"""A catalogue view that replaces some films' working titles with their release titles."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Self

from core.catalogue.catalogue import Catalogue
from core.catalogue.entry_lookup import is_listed_as
from core.catalogue.film import Film
from core.catalogue.links import Link


@dataclass(frozen=True, eq=False, repr=False)
class RetitledCatalogue(Catalogue):
    """A view that shares a catalogue's arrays. Its search index has only the original titles."""

    retitled_films: Mapping[int, Film]

    @classmethod
    def from_catalogue(cls, catalogue: Catalogue, titles_by_imdb_id: Mapping[str, str]) -> Self:
        retitled_films = {
            entry.id: replace(entry, title=title)
            for imdb_id, title in titles_by_imdb_id.items()
            if (entry := catalogue.find_by_link(Link(imdb_id)))
            and not is_listed_as(catalogue, entry, title)
        }
        arrays = {field.name: getattr(catalogue, field.name) for field in fields(Catalogue)}
        return cls(**arrays, retitled_films=retitled_films)

    def get_film_at(self, row: int) -> Film:
        return self.retitled_films.get(self.columns.ids.item(row)) or super().get_film_at(row)
