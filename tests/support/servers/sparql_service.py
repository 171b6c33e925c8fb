"""A fake Wikidata Query Service: an Oxigraph SPARQL endpoint on the loopback interface."""

import itertools
import json
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs

from pyoxigraph import QueryResultsFormat, RdfFormat, Store

from core.sources.wikidata.sparql_endpoint import Timer

THIS_YEAR = datetime.now(UTC).year
FILM, ANIMATED_FILM, ANIME_FILM = "Q11424", "Q202866", "Q20650540"
TV_SERIES, MINISERIES = "Q5398426", "Q1259759"
MINUTE, SECOND, HOUR = "Q7727", "Q11574", "Q25235"
UNKNOWN = "<http://www.wikidata.org/.well-known/genid/0123abcd>"

TURTLE_PREFIXES = """
@prefix wd: <http://www.wikidata.org/entity/> .
@prefix wds: <http://www.wikidata.org/entity/statement/> .
@prefix wdt: <http://www.wikidata.org/prop/direct/> .
@prefix p: <http://www.wikidata.org/prop/> .
@prefix ps: <http://www.wikidata.org/prop/statement/> .
@prefix psv: <http://www.wikidata.org/prop/statement/value/> .
@prefix pq: <http://www.wikidata.org/prop/qualifier/> .
@prefix wikibase: <http://wikiba.se/ontology#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix schema: <http://schema.org/> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""


class Claim(NamedTuple):
    """A Wikidata statement. `value`, `node` and `qualifiers` are in Turtle syntax."""

    value: str
    rank: str = "Normal"
    node: str = ""
    qualifiers: str = ""


def build_entity_claim(item, rank="Normal"):
    return Claim(f"wd:{item}", rank)


def build_string_claim(text, rank="Normal", language=""):
    return Claim(json.dumps(text, ensure_ascii=False) + (language and f"@{language}"), rank)


def build_date_claim(day, rank="Normal", precision=11):
    time = f'"{day}T00:00:00Z"^^xsd:dateTime'
    return Claim(time, rank, f"wikibase:timeValue {time} ; wikibase:timePrecision {precision}")


def build_runtime_claim(amount, unit=MINUTE, rank="Normal"):
    number = f'"+{amount}"^^xsd:decimal'
    return Claim(
        number, rank, f"wikibase:quantityAmount {number} ; wikibase:quantityUnit wd:{unit}"
    )


def build_score_claim(text, day=None, reviewer="Q105584", method=None, rank="Normal"):
    qualifiers = [f"pq:P447 wd:{reviewer}", day and f"pq:P585 {build_date_claim(day).value}"]
    qualifiers.append(method and f"pq:P459 wd:{method}")
    return build_string_claim(text, rank)._replace(qualifiers=" ; ".join(filter(None, qualifiers)))


def build_series_claim(item, position):
    return build_entity_claim(item)._replace(qualifiers=f'pq:P1545 "{position}"')


class SimulatedClock:
    """A clock that advances only by `sleep` or by assignment to `now`."""

    def __init__(self):
        self.now = self.started_at = datetime.now(UTC).timestamp()
        self.timer = Timer(lambda: self.now, self.sleep)

    @property
    def elapsed_seconds(self):
        return self.now - self.started_at

    async def sleep(self, seconds):
        self.now += seconds


class QueryService(ThreadingHTTPServer):
    def __init__(self, store_directory=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/sparql"
        self.queries, self.agents = [], set()
        self.fault = lambda query, body: None
        """Maps (query, response body) to a replacement (status, headers, body), or to None."""
        self.store = Store(store_directory)
        self._statement_ids = itertools.count()
        self.put(ANIMATED_FILM, "animated film", P279=build_entity_claim(FILM))
        self.put(ANIME_FILM, "anime film", P279=build_entity_claim(ANIMATED_FILM))
        self.put(
            MINISERIES, "miniseries", P279=[build_entity_claim(TV_SERIES), build_entity_claim(FILM)]
        )

    def put(self, item, labels=(), sitelinks=0, aliases=(), article=None, **claims):
        """Insert or replace `item`. `labels` is an English label, or a dict by language code."""
        self.remove(item)
        labels = {"en": labels} if isinstance(labels, str) else dict(labels)
        triples = [f"wd:{item} wikibase:sitelinks {sitelinks}"]
        for code, text in labels.items():
            triples.append(f"wd:{item} rdfs:label {build_string_claim(text, language=code).value}")
        triples += [
            f"wd:{item} skos:altLabel {build_string_claim(a, language='en').value}" for a in aliases
        ]
        if article:
            triples.append(
                f"[] schema:about wd:{item} ; schema:isPartOf <https://en.wikipedia.org/> ; "
                f"schema:name {build_string_claim(article, language='en').value}"
            )
        for prop, values in claims.items():
            triples += self._generate_statements(
                item, prop, values if isinstance(values, list) else [values]
            )
        self.store.load(TURTLE_PREFIXES + " .\n".join([*triples, ""]), RdfFormat.TURTLE)

    def put_film(self, item, labels, day=f"{THIS_YEAR}-01-02", sitelinks=20, **claims):
        self.put(
            item,
            labels,
            sitelinks,
            **{"P31": build_entity_claim(FILM), "P577": build_date_claim(day)} | claims,
        )

    def put_tv_series(self, item, title, day, imdb_id, kind=TV_SERIES):
        dates = {"P580": build_date_claim(day), "P577": build_date_claim(day)}
        self.put(
            item, title, 30, P31=build_entity_claim(kind), P345=build_string_claim(imdb_id), **dates
        )

    def remove(self, item):
        self.store.update(f"DELETE WHERE {{ <http://www.wikidata.org/entity/{item}> ?p ?o }}")

    def _generate_statements(self, item, prop, claims):
        best_rank = "Preferred" if any(claim.rank == "Preferred" for claim in claims) else "Normal"
        for claim in claims:
            statement = f"wds:{item}-{next(self._statement_ids)}"
            yield f"wd:{item} p:{prop} {statement}"
            yield f"{statement} ps:{prop} {claim.value} ; wikibase:rank wikibase:{claim.rank}Rank"
            if claim.rank == best_rank:
                yield f"{statement} a wikibase:BestRank . wd:{item} wdt:{prop} {claim.value}"
            if claim.node:
                yield f"{statement} psv:{prop} [ {claim.node} ]"
            if claim.qualifiers:
                yield f"{statement} {claim.qualifiers}"

    def handle_error(self, request, client_address):
        """Ignore errors, because tests disconnect clients deliberately."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        service, form = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        [query] = parse_qs(form.decode())["query"]
        service.queries.append(query)
        service.agents.add(self.headers["User-Agent"])
        body = service.store.query(query).serialize(format=QueryResultsFormat.JSON)
        status, headers, body = service.fault(query, body) or (200, {}, body)
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serve_query_service(monkeypatch):
    """Yield a running `QueryService`, with MATINEE_SPARQL_URL set to it and no retry backoff."""
    with QueryService() as service:
        threading.Thread(target=service.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("MATINEE_SPARQL_URL", service.url)
        monkeypatch.setattr("core.sources.wikidata.sparql_endpoint.INITIAL_BACKOFF_SECONDS", 0)
        try:
            yield service
        finally:
            service.shutdown()
