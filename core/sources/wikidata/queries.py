"""Query builders. They use standard SPARQL 1.1 and no label service, so any engine can run them.

Each query returns all values of some properties for a `Selection`. A result row binds `?item`, a
variable named after the fact and, for some facts, `?detail`.
"""

from collections.abc import Iterable

from core.sources.wikidata.pages import Selection

ENTITY = "http://www.wikidata.org/entity/"
FILM, TV_SERIES = "Q11424", "Q5398426"

PRIMARY_LANGUAGES = ("en", "mul")  # `mul` is the label that all languages share.
OTHER_LANGUAGES = ("de", "es", "fr", "it", "pt", "pt-br")

_PREFIXES = f"""\
PREFIX wd: <{ENTITY}>
PREFIX wdt: <http://www.wikidata.org/prop/direct/>
PREFIX p: <http://www.wikidata.org/prop/>
PREFIX ps: <http://www.wikidata.org/prop/statement/>
PREFIX psv: <http://www.wikidata.org/prop/statement/value/>
PREFIX pq: <http://www.wikidata.org/prop/qualifier/>
PREFIX wikibase: <http://wikiba.se/ontology#>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
PREFIX schema: <http://schema.org/>
PREFIX skos: <http://www.w3.org/2004/02/skos/core#>
PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>
"""
_NOT_DEPRECATED = "?statement wikibase:rank ?rank FILTER(?rank != wikibase:DeprecatedRank)"

# Some subclasses of TV series are also subclasses of film.
_FILM_KINDS = f"""{{ SELECT DISTINCT ?class WHERE {{
    ?class wdt:P279* wd:{FILM} MINUS {{ ?class wdt:P279* wd:{TV_SERIES} }} }} }}"""
_TV_KINDS = f"{{ SELECT DISTINCT ?class WHERE {{ ?class wdt:P279* wd:{TV_SERIES} }} }}"

FILM_KINDS_QUERY = f"{_PREFIXES}SELECT ?class WHERE {{ {_FILM_KINDS} }} LIMIT 2"
"""A health check: an endpoint with Wikidata's graph returns two rows."""

_RELATION_PROPERTIES = {
    "kind": "P31",
    "genres": "P136",
    "directors": "P57",
    "cast": "P161",
    "voices": "P725",
    "countries": "P495",
    "languages": "P364",
    "series": "P179",
    "companies": "P272",
    "themes": "P921",
}
_IDENTIFIER_PREDICATES = {
    "original_title": "wdt:P1476",
    "sitelinks": "wikibase:sitelinks",
    "imdb_id": "wdt:P345",
    "tmdb_id": "wdt:P4947",
    "letterboxd": "wdt:P6127",
}


def get_text_variable(fact: str, language: str) -> str:
    return f"{fact}_{language.replace('-', '_')}"


def _build_text_patterns(fact: str, predicate: str, languages: Iterable[str]) -> dict[str, str]:
    """Return one pattern per language, because QLever indexes `LANG(…) =` but not `IN`."""
    variables = {get_text_variable(fact, language): language for language in languages}
    return {
        variable: f'?item {predicate} ?{variable} FILTER(LANG(?{variable}) = "{language}")'
        for variable, language in variables.items()
    }


def _build_date_pattern(variable: str, property_id: str) -> str:
    """Match all date statements, as `wdt:` omits a premiere if a later date has preferred rank."""
    return f"""?item p:{property_id} ?statement . ?statement psv:{property_id} ?node .
        ?node wikibase:timeValue ?{variable} ; wikibase:timePrecision ?detail . {_NOT_DEPRECATED}"""


_LABEL_PATTERNS = _build_text_patterns("label", "rdfs:label", PRIMARY_LANGUAGES + OTHER_LANGUAGES)
_TITLE_PATTERNS = {
    **_LABEL_PATTERNS,
    **_build_text_patterns("alias", "skos:altLabel", PRIMARY_LANGUAGES),
    **{name: f"?item {predicate} ?{name}" for name, predicate in _IDENTIFIER_PREDICATES.items()},
}
_DETAIL_PATTERNS = {
    "released": _build_date_pattern("released", "P577"),
    "runtime": """?item p:P2047 ?statement . ?statement a wikibase:BestRank ; psv:P2047 ?node .
        ?node wikibase:quantityAmount ?runtime ; wikibase:quantityUnit ?detail""",
    # Rotten Tomatoes also has an audience score, which differs only in the method qualifier.
    "critics": f"""?item p:P444 ?statement . ?statement ps:P444 ?critics ; pq:P447 wd:Q105584 .
        {_NOT_DEPRECATED}
        OPTIONAL {{ ?statement pq:P585 ?detail }}
        OPTIONAL {{ ?statement pq:P459 ?method }}
        FILTER(!BOUND(?method) || ?method = wd:Q108403393)""",
    "series_position": f"""?item p:P179 ?statement .
        ?statement ps:P179 ?detail ; pq:P1545 ?series_position . {_NOT_DEPRECATED}""",
    "article": """?page schema:about ?item ; schema:isPartOf <https://en.wikipedia.org/> ;
        schema:name ?article""",
}


def build_relations_query(selection: Selection) -> str:
    """Build the query for item-valued properties: classes, genres, people, countries and so on."""
    patterns = [f"?item wdt:{code} ?{name}" for name, code in _RELATION_PROPERTIES.items()]
    return _build_query(_RELATION_PROPERTIES, _build_subquery(selection) + _build_union(patterns))


def build_titles_query(selection: Selection) -> str:
    """Build the query for labels, aliases, external ids and the sitelink count."""
    union = _build_union(_TITLE_PATTERNS.values())
    return _build_query(_TITLE_PATTERNS, _build_subquery(selection) + union)


def build_details_query(selection: Selection) -> str:
    """Build the query for the facts that need a join, such as release dates and runtimes.

    Each UNION branch repeats the selection subquery, so that its join starts from few rows.
    """
    subquery = _build_subquery(selection)
    union = _build_union(f"{subquery} {pattern}" for pattern in _DETAIL_PATTERNS.values())
    return _build_query([*_DETAIL_PATTERNS, "detail"], union)


def build_names_query(selection: Selection) -> str:
    """Build the query for the labels and sitelink count of each `build_relations_query` value."""
    relations = _build_union(f"?film wdt:{code} ?item" for code in _RELATION_PROPERTIES.values())
    patterns = _build_text_patterns("label", "rdfs:label", PRIMARY_LANGUAGES)
    patterns["sitelinks"] = _TITLE_PATTERNS["sitelinks"]
    related_items = (
        f"SELECT DISTINCT ?item WHERE {{ {_build_subquery(selection, 'film')} {relations} }}"
    )
    optionals = "\n".join(f"OPTIONAL {{ {pattern} }}" for pattern in patterns.values())
    return _build_query(patterns, f"{{ {related_items} }}\n{optionals}")


def build_tv_series_query(selection: Selection) -> str:
    """Build the query for the labels, IMDb id and start date that identify a TV series."""
    patterns = _LABEL_PATTERNS | {"imdb_id": _TITLE_PATTERNS["imdb_id"]}
    patterns["started"] = _build_date_pattern("started", "P580")
    union = _build_union(patterns.values())
    return _build_query([*patterns, "detail"], _build_subquery(selection) + union)


def _build_subquery(selection: Selection, variable: str = "item") -> str:
    """Build the subquery for `selection`. An item that is both series and film counts as a film."""
    years, sitelinks = selection.years, selection.sitelinks
    kinds, date_property, exclusion = _FILM_KINDS, "P577", ""
    if selection.is_tv:
        kinds, date_property = _TV_KINDS, "P580"
        exclusion = f"""MINUS {{
            SELECT ?{variable} WHERE {{ {_FILM_KINDS} ?{variable} wdt:P31 ?class }} }}"""
    return f"""{{ SELECT DISTINCT ?{variable} WHERE {{
        {{ ?{variable} wdt:{date_property} ?date
           FILTER(?date >= "{years.start}-01-01T00:00:00Z"^^xsd:dateTime)
           FILTER(?date < "{years.stop}-01-01T00:00:00Z"^^xsd:dateTime) }}
        ?{variable} wikibase:sitelinks ?count ; wdt:P31 ?class .
        FILTER(?count >= {sitelinks.start} && ?count < {sitelinks.stop})
        {kinds}
        {exclusion}
    }} }}
    """


def _build_union(patterns: Iterable[str]) -> str:
    return "\nUNION ".join(f"{{ {pattern} }}" for pattern in patterns)


def _build_query(variables: Iterable[str], body: str) -> str:
    projection = " ".join(f"?{variable}" for variable in variables)
    return f"{_PREFIXES}SELECT ?item {projection} WHERE {{\n{body}\n}}"
