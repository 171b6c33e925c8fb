"""The client for TMDB's v3 API. Its terms allow display only, so no data is stored or modelled."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from core.catalogue.film import Film
from core.catalogue.links import Link
from core.sources.http_client import JsonHttpClient
from core.titles.parsing import normalize_title

POSTER_BASE_URL = "https://image.tmdb.org/t/p/w500"
TMDB_NOTICE = (
    "This product uses TMDB and the TMDB APIs but is not endorsed, certified, "
    "or otherwise approved by TMDB."
)
TMDB_LOGO = (
    "https://www.themoviedb.org/assets/2/v4/logos/408x161-powered-by-rectangle-green-"
    "bb4301c10ddc749b4e79463811a68afebeae66ef43d17bcfd8ff0e60ded7ce99.png"
)
"""The logo required next to the notice. TMDB's newer logos are SVG, which Discord cannot show."""
JUSTWATCH_CREDIT = "Streaming data by JustWatch."


@dataclass(frozen=True, slots=True)
class Details:
    poster_url: str | None
    runtime: int | None
    """The runtime in minutes."""
    synopsis: str
    providers: tuple[str, ...]
    """The services that stream the film in the region, free or by subscription."""

    @property
    def credits(self) -> str:
        """The attribution that must be shown, next to `TMDB_LOGO`, with any of these fields."""
        return f"{TMDB_NOTICE} {JUSTWATCH_CREDIT}" if self.providers else TMDB_NOTICE


class _SearchResult(BaseModel):
    id: int
    title: str = ""
    original_title: str = ""
    release_date: str | None = None


class _SearchResponse(BaseModel):
    results: list[_SearchResult]


class _FindResponse(BaseModel):
    movie_results: list[_SearchResult]


class _Provider(BaseModel):
    provider_name: str


class _Offers(BaseModel):
    flatrate: list[_Provider] = []
    free: list[_Provider] = []
    ads: list[_Provider] = []


class _Regions(BaseModel):
    results: dict[str, _Offers] = {}


class _Movie(BaseModel):
    id: int
    imdb_id: str | None = None
    poster_path: str | None = Field(None, pattern=r"^/[\w.-]+$")
    runtime: int | None = None
    overview: str | None = None
    offers: _Regions = Field(_Regions(), validation_alias="watch/providers")


def build_credentials(key: str) -> tuple[dict[str, str], dict[str, str]]:
    """Return the headers and query parameters for `key`, a JWT access token or a short API key."""
    return ({"Authorization": f"Bearer {key}"}, {}) if "." in key else ({}, {"api_key": key})


class TmdbClient:
    def __init__(self, http_client: JsonHttpClient) -> None:
        self._http_client = http_client

    async def search(self, title: str, year: int | None) -> list[Link]:
        """Return TMDB ids, best first. TMDB matches translated titles and favours newer films."""
        return [Link(None, result.id) for result in await self._search(title, year)]

    async def convert_link(self, link: Link) -> Link | None:
        """Convert an IMDb id to a TMDB id or the reverse. Return None if TMDB has no mapping."""
        if link.imdb_id:
            params = {"external_source": "imdb_id"}
            response = await self._http_client.get(f"/find/{link.imdb_id}", params, _FindResponse)
            return (
                Link(None, response.movie_results[0].id)
                if response and response.movie_results
                else None
            )
        movie = await self._http_client.get(f"/movie/{link.tmdb_id}", {}, _Movie)
        return Link(movie.imdb_id, None) if movie and movie.imdb_id else None

    async def fetch_details(self, film: Film, region: str) -> Details | None:
        """Return the details of `film` for the country code `region`, or None if TMDB lacks it."""
        movie = await self._fetch_movie(film.tmdb_id) if film.tmdb_id else None
        if movie and film.imdb_id and movie.imdb_id and movie.imdb_id != film.imdb_id:
            movie = None  # Some of MovieLens's TMDB ids are wrong, and others no longer exist.
        if movie is None and (tmdb_id := await self._find_tmdb_id(film)):
            movie = await self._fetch_movie(tmdb_id)
        if movie is None:
            return None
        offers = movie.offers.results.get(region.upper(), _Offers())
        names = [offer.provider_name for offer in (*offers.flatrate, *offers.free, *offers.ads)]
        return Details(
            poster_url=movie.poster_path and POSTER_BASE_URL + movie.poster_path,
            runtime=movie.runtime or None,
            synopsis=movie.overview or "",
            providers=tuple(dict.fromkeys(names)),
        )

    async def _fetch_movie(self, tmdb_id: int) -> _Movie | None:
        params = {"append_to_response": "watch/providers"}
        return await self._http_client.get(f"/movie/{tmdb_id}", params, _Movie)

    async def _find_tmdb_id(self, film: Film) -> int | None:
        if film.imdb_id:
            link = await self.convert_link(Link(film.imdb_id, None))
            return link.tmdb_id if link else None
        if film.year is None:
            return None
        # Require the same title and a close year: a missing poster is better than a wrong one.
        for result in await self._search(film.title, film.year):
            release_year = (result.release_date or "")[:4]
            if (
                normalize_title(film.title)
                in {normalize_title(result.title), normalize_title(result.original_title)}
                and release_year.isdecimal()
                and abs(int(release_year) - film.year) <= 1
            ):
                return result.id
        return None

    async def _search(self, title: str, year: int | None) -> list[_SearchResult]:
        params = {"query": title, "include_adult": "false"} | ({"year": str(year)} if year else {})
        response = await self._http_client.get("/search/movie", params, _SearchResponse)
        return response.results if response else []
