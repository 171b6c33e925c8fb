"""Fake Wikidata and TMDB APIs, with the response formats of their documentation."""

import asyncio
import re
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer

TMDB_API_KEY = "0123456789abcdef0123456789abcdef"
TMDB_ACCESS_TOKEN = "eyJhbGci.eyJhdWQi.c2lnbmF0dXJl"


def build_statement(value, rank="normal"):
    snak = {"snaktype": "value", "datavalue": {"value": value}}
    return {"mainsnak": snak if value else {"snaktype": "somevalue"}, "rank": rank}


def build_date_statement(year, precision=11, rank="normal"):
    return build_statement({"time": f"+{year}-03-01T00:00:00Z", "precision": precision}, rank)


def build_wikidata_item(title, year, imdb_id=None, tmdb_id=None, genres=(), kind="Q11424"):
    claims = {
        "P31": [build_statement({"id": kind})],
        "P577": [build_date_statement(year)],
        "P136": [build_statement({"id": genre}) for genre in genres],
        "P345": [build_statement(imdb_id)],
        "P4947": [build_statement(tmdb_id and str(tmdb_id))],
    }
    return {
        "labels": {"en": {"language": "en", "value": title}},
        "descriptions": {"en": {"language": "en", "value": f"{year} film"}},
        "claims": claims,
    }


def build_tmdb_movie(tmdb_id, title, year, imdb_id=None, **fields):
    offers = {
        "flatrate": [{"provider_name": "Kinostream"}],
        "ads": [{"provider_name": "Freeflix"}, {"provider_name": "Kinostream"}],
        "rent": [{"provider_name": "Rentals"}],
    }
    return {
        "id": tmdb_id,
        "imdb_id": imdb_id,
        "title": title,
        "original_title": title,
        "release_date": f"{year}-03-01",
        "poster_path": f"/poster{tmdb_id}.jpg",
        "runtime": 139,
        "overview": f"What happens in {title}.",
        "watch/providers": {"results": {"US": offers}},
    } | fields


class FakeService:
    def __init__(self):
        self.requests = []
        self.fault = None
        """If set, a function that returns the response instead of `build_response`."""
        self.unpaused = asyncio.Event()
        self.unpaused.set()

    async def handle(self, request):
        self.requests.append(request)
        await self.unpaused.wait()
        response = self.fault() if self.fault else self.build_response(request)
        response.force_close()  # Otherwise simcord waits for the keep-alive timer.
        return response


class FakeWikidata(FakeService):
    def __init__(self):
        super().__init__()
        self.items = {
            "Q1": build_wikidata_item(
                "Azora", 2024, "tt99000042", 9000042, ["Q859369", "Q1054574", "Q99"]
            ),
            "Q2": build_wikidata_item("Nosferatu", 1922, "tt0013442", 653, ["Q200092"]),
            "Q3": build_wikidata_item("Nosferatu", 2024, "tt5040012", 426063, ["Q200092"]),
            "Q4": build_wikidata_item("Severance", 2022, "tt11280740", kind="Q5398426"),
            "Q5": build_wikidata_item("Avengers: Endgame", 2019, "tt4154796", 299534, ["Q188473"]),
        }

    def build_response(self, request):
        query = request.query
        assert query["format"] == "json"
        if query["action"] == "wbgetentities":
            entities = {key: self.items[key] for key in query["ids"].split("|")}
            return web.json_response({"entities": entities, "success": 1})
        terms = query["srsearch"].split()
        hits = [
            key
            for key, entity in self.items.items()
            if all(_matches_term(entity, term) for term in terms)
        ]
        results = [{"ns": 0, "title": key} for key in hits[: int(query["srlimit"])]]
        return web.json_response({"batchcomplete": "", "query": {"search": results}})


def _matches_term(entity, term):
    if term.startswith("haswbstatement:"):
        claim_terms = {
            f"{prop}={value.get('id') if isinstance(value, dict) else value}"
            for prop, statements in entity["claims"].items()
            for claim in statements
            if (value := claim["mainsnak"].get("datavalue", {}).get("value"))
        }
        return bool(claim_terms & set(term.removeprefix("haswbstatement:").split("|")))
    texts = [*entity["labels"].values(), *entity["descriptions"].values()]
    return term in re.findall(r"\w+", " ".join(text["value"] for text in texts).lower())


class FakeTmdb(FakeService):
    def __init__(self):
        super().__init__()
        self.movies = [
            build_tmdb_movie(603, "The Matrix", 1999, "tt0133093"),
            build_tmdb_movie(
                9000042, "Azora (TMDB's spelling)", 2023, "tt99000042", original_title="Азора"
            ),
            build_tmdb_movie(7, "Known to TMDB Alone", 2026),
        ]

    def build_response(self, request):
        bearer = request.headers.get("Authorization")
        if request.query.get("api_key") != TMDB_API_KEY and bearer != f"Bearer {TMDB_ACCESS_TOKEN}":
            return web.json_response({"status_code": 7, "success": False}, status=401)
        kind, name = request.match_info["kind"], request.match_info["name"]
        if kind == "search":
            text = request.query["query"].lower()
            results = [m for m in self.movies if text in (m["title"] + m["original_title"]).lower()]
            return web.json_response({"page": 1, "results": results})
        if kind == "find":
            assert request.query["external_source"] == "imdb_id"
            results = [m for m in self.movies if m["imdb_id"] == name]
            return web.json_response({"movie_results": results, "tv_results": []})
        for candidate in self.movies:
            if candidate["id"] == int(name):
                return web.json_response(candidate)
        return web.json_response({"status_code": 34, "success": False}, status=404)


@asynccontextmanager
async def serve_film_services():
    """Yield a running `FakeWikidata` and `FakeTmdb`, each with its `url` attribute set."""
    wikidata, tmdb = FakeWikidata(), FakeTmdb()
    app = web.Application()
    app.router.add_get("/w/api.php", wikidata.handle)
    app.router.add_get("/3/{kind}/{name}", tmdb.handle)
    async with TestServer(app) as server:
        wikidata.url, tmdb.url = str(server.make_url("/w/api.php")), str(server.make_url("/3"))
        try:
            yield wikidata, tmdb
        finally:
            wikidata.unpaused.set()
            tmdb.unpaused.set()
