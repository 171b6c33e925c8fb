"""Film search with Wikidata's Action API. The data is CC0, so it may be stored permanently."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import BaseModel

from core.catalogue.film import Film
from core.catalogue.links import Link
from core.sources.contact import is_valid_contact
from core.sources.http_client import JsonHttpClient, RateLimit, UnavailableError
from core.sources.wikidata.genres import map_wikidata_genres

MAX_RESULTS = 5

INSTANCE_OF, GENRE, RELEASED, TITLE = "P31", "P136", "P577", "P1476"
IMDB_ID, TMDB_ID = "P345", "P4947"

# The search does not follow subclass relations, so the common film classes are listed.
_FILM_CLASSES = {
    "Q11424": "film",
    "Q24869": "feature film",
    "Q24862": "short film",
    "Q93204": "documentary film",
    "Q202866": "animated film",
    "Q226730": "silent film",
    "Q506240": "television film",
    "Q17517379": "animated short film",
    "Q20650540": "anime film",
    "Q29168811": "animated feature film",
}
_LANGUAGES = ("en", "mul")  # `mul` is the label that all languages share.
_SEARCH_SYNTAX = re.compile(r'[-+!?*~^:|&=<>"/\\(){}\[\]]')
_YEAR_PRECISION = 9


class _Hit(BaseModel):
    title: str


class _Query(BaseModel):
    search: list[_Hit]


class _SearchResponse(BaseModel):
    query: _Query


class _Value(BaseModel):
    value: Any


class _Snak(BaseModel):
    datavalue: _Value | None = None


class _Statement(BaseModel):
    mainsnak: _Snak
    rank: str


class _Entity(BaseModel):
    labels: dict[str, _Value] = {}
    claims: dict[str, list[_Statement]] = {}

    def list_values(self, property_id: str) -> list[Any]:
        """Return the values of `property_id`, preferred rank first, omitting deprecated ones."""
        return [
            statement.mainsnak.datavalue.value
            for rank in ("preferred", "normal")
            for statement in self.claims.get(property_id, [])
            if statement.rank == rank and statement.mainsnak.datavalue
        ]


class _EntitiesResponse(BaseModel):
    entities: dict[str, _Entity]


def get_rate_limit(contact: str) -> RateLimit:
    """Return Wikimedia's rate limit, which is higher with a valid `contact` in the User-Agent."""
    return RateLimit(200 if is_valid_contact(contact) else 10, seconds=60)


class WikidataClient:
    """A film search client. Its results have `id` 0 and are ordered best first."""

    def __init__(self, http_client: JsonHttpClient) -> None:
        self._http_client = http_client

    async def search_by_text(self, text: str) -> list[Film]:
        """Search labels and descriptions. `text` may have a year, as most descriptions do."""
        # Lower-casing stops AND, OR and NOT from being parsed as operators.
        words = _SEARCH_SYNTAX.sub(" ", text).lower().split()
        return await self._search(" ".join(words)) if words else []

    async def search_by_links(self, links: Sequence[Link]) -> list[Film]:
        ids = [f"{IMDB_ID}={link.imdb_id}" for link in links if link.imdb_id]
        ids += [f"{TMDB_ID}={link.tmdb_id}" for link in links if link.tmdb_id]
        return await self._search(_build_statement_filter(ids)) if ids else []

    async def _search(self, query: str) -> list[Film]:
        film_clause = _build_statement_filter(f"{INSTANCE_OF}={kind}" for kind in _FILM_CLASSES)
        search_params = {"action": "query", "list": "search", "srsearch": f"{query} {film_clause}"}
        search_params |= {"srlimit": str(MAX_RESULTS), "srprop": ""}
        response = await self._request(search_params, _SearchResponse)
        if not response.query.search:
            return []
        items = [hit.title for hit in response.query.search]
        entity_params = {
            "action": "wbgetentities",
            "ids": "|".join(items),
            "props": "labels|claims",
        }
        entity_params |= {"languages": "|".join(_LANGUAGES)}
        entities = (await self._request(entity_params, _EntitiesResponse)).entities
        return [film for item in items if (film := _parse_film(entities.get(item, _Entity())))]

    async def _request[ResponseModel: BaseModel](
        self, params: dict[str, str], response_model: type[ResponseModel]
    ) -> ResponseModel:
        """Send a request. The API has a single URL, so 404 raises `UnavailableError`."""
        if (response := await self._http_client.get("", params, response_model)) is None:
            raise UnavailableError("Wikidata answered with status 404")
        return response


def _build_statement_filter(statements: Iterable[str]) -> str:
    return "haswbstatement:" + "|".join(statements)


def _parse_film(entity: _Entity) -> Film | None:
    titles = [entity.labels[code].value for code in _LANGUAGES if code in entity.labels]
    titles += [title["text"] for title in entity.list_values(TITLE)]
    if not titles:
        return None
    years = [
        int(year[1])
        for date in entity.list_values(RELEASED)
        if date["precision"] >= _YEAR_PRECISION and (year := re.match(r"\+(\d{4})\b", date["time"]))
    ]
    items = {item["id"] for item in entity.list_values(GENRE) + entity.list_values(INSTANCE_OF)}
    return Film(
        id=0,
        title=" ".join(titles[0].split()),
        year=min(years, default=None),  # Wikidata lists a release date for each country.
        genres=map_wikidata_genres(items),
        imdb_id=_find_first_match(r"tt\d{7,9}", entity.list_values(IMDB_ID)),
        tmdb_id=int(_find_first_match(r"\d{1,9}", entity.list_values(TMDB_ID)) or 0) or None,
    )


def _find_first_match(pattern: str, values: Iterable[str]) -> str | None:
    return next((value for value in values if re.fullmatch(pattern, value)), None)
