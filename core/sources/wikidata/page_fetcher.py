"""Fetching one page with four film queries or one TV query. A query that times out is split."""

from collections.abc import Callable
from typing import NamedTuple

from core.sources.wikidata import queries
from core.sources.wikidata.pages import Selection
from core.sources.wikidata.results import Statements
from core.sources.wikidata.sparql_endpoint import Endpoint, QueryError, QueryTimeoutError
from core.sources.wikidata.statement_parser import build_fact_row, extract_name, iter_related_items

MAX_SPLIT_DEPTH = 4
MAX_CONSECUTIVE_FAILURES = 2
"""After this many parts of a query have failed in a row, its other parts are not sent."""

_FILM_QUERIES = (
    queries.build_relations_query,
    queries.build_titles_query,
    queries.build_details_query,
)
_REQUIRED_FILM_FACTS = ("kind", "sitelinks", "released")
"""For each of `_FILM_QUERIES`, a fact that every film has unless the response was incomplete."""


class PageResult(NamedTuple):
    rows: list[dict[str, str]]
    """Rows with the columns of facts.csv, only for the items whose facts were all received."""
    error: QueryError | None
    """The last failure, if the page is incomplete."""


async def check_endpoint(endpoint: Endpoint) -> None:
    """Raise QueryError unless the endpoint is available and has Wikidata's graph."""
    # The class "film" itself matches in any graph.
    if (await endpoint.run_query(queries.FILM_KINDS_QUERY)).row_count <= 1:
        raise QueryError("The query service knows no kinds of film: is it Wikidata's?")


async def fetch_page(endpoint: Endpoint, selection: Selection) -> PageResult:
    """Fetch the items of `selection`. A `QueryError` is returned in the result, not raised."""
    items: dict[str, Statements] = {}
    if selection.is_tv:
        error = await _fetch_statements(items, endpoint, queries.build_tv_series_query, selection)
        return PageResult([build_fact_row(item, facts, {}) for item, facts in items.items()], error)

    error = None
    for build_query, required_fact in zip(_FILM_QUERIES, _REQUIRED_FILM_FACTS, strict=True):
        error = await _fetch_statements(items, endpoint, build_query, selection) or error
        if not any(required_fact in facts for facts in items.values()):
            return PageResult([], error)
    related_items: dict[str, Statements] = {}
    error = (
        await _fetch_statements(related_items, endpoint, queries.build_names_query, selection)
        or error
    )
    names = {item: extract_name(facts) for item, facts in related_items.items()}
    rows = []
    while items:
        item, facts = items.popitem()
        has_required_facts = all(fact in facts for fact in _REQUIRED_FILM_FACTS)
        if has_required_facts and all(related in names for related in iter_related_items(facts)):
            rows.append(build_fact_row(item, facts, names))
    return PageResult(rows, error)


async def _fetch_statements(
    items: dict[str, Statements],
    endpoint: Endpoint,
    build_query: Callable[[Selection], str],
    selection: Selection,
) -> QueryError | None:
    """Merge the query's results into `items`. Return the last error if some part failed."""
    stack, last_error, failure_count = [(selection, 0)], None, 0
    while stack and failure_count < MAX_CONSECUTIVE_FAILURES:
        part, depth = stack.pop()
        halves = part.split() if depth < MAX_SPLIT_DEPTH else []
        try:
            (await endpoint.run_query(build_query(part), retry_timeouts=not halves)).merge_into(
                items
            )
        except QueryTimeoutError:
            stack += [(half, depth + 1) for half in reversed(halves)]
        except QueryError as error:
            last_error = error
            failure_count += 1
        else:
            failure_count = 0
    return last_error
