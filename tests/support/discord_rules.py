"""Validation of the bot's requests against Discord's size limits and OpenAPI specification."""

import json
import re
from functools import cache

from jsonschema_rs import Draft202012Validator


def walk_components(components):
    for component in components or []:
        yield component
        yield from walk_components(component.get("components"))
        yield from walk_components(
            [component[key] for key in ("accessory", "component") if key in component]
        )


def count_utf16_units(text):
    return len(text.encode("utf-16-le")) // 2


def check_limits(request):
    """Assert that `request` is within the Discord limits that simcord does not enforce."""
    body = request.json if isinstance(request.json, dict) else {}
    data = body.get("data") or body
    choices = data.get("choices", [])
    assert len(choices) <= 25
    assert all(1 <= count_utf16_units(choice["name"]) <= 100 for choice in choices)
    assert len(data.get("content") or "") <= 2000
    parts = list(walk_components(data.get("components")))
    assert len(parts) <= 40
    assert sum(count_utf16_units(part.get("content", "")) for part in parts) <= 4000
    assert all(len(part.get("url") or "") <= 512 for part in parts)
    if any("content" in part for part in parts) and "title" not in data:
        assert data["allowed_mentions"]["parse"] == []


@cache
def _load_openapi_spec(path):
    return json.loads(path.read_text())


@cache
def _compile_routes(path):
    routes = _load_openapi_spec(path)["paths"]
    # Literal segments such as @original come before the parameters that would match them too.
    sorted_routes = sorted(routes, key=lambda route: route.count("{"))
    return [(re.compile(re.sub(r"\{\w+}", "[^/]+", route)), route) for route in sorted_routes]


@cache
def _build_validator(path, route, method):
    openapi_spec = _load_openapi_spec(path)
    content = openapi_spec["paths"][route][method].get("requestBody", {}).get("content", {})
    schema = content.get("application/json", {}).get("schema", {})
    return Draft202012Validator({**schema, "components": openapi_spec["components"]})


@cache  # Every start of a bot uploads the same commands.
def _check_body(path, route, method, text):
    body = json.loads(text)
    if isinstance(body, dict):
        # discord.py sends these ids as integers, which Discord accepts.
        for attachment in (body.get("data") or body).get("attachments") or []:
            attachment["id"] = str(attachment["id"])
        for kind in ("users", "roles"):
            if mentioned_ids := ((body.get("data") or body).get("allowed_mentions") or {}).get(
                kind
            ):
                mentioned_ids[:] = map(str, mentioned_ids)
        for part in walk_components((body.get("data") or body).get("components")):
            for default in part.get("default_values") or []:
                default["id"] = str(default["id"])
        if body.get("channel_id"):
            body["channel_id"] = str(body["channel_id"])
    _build_validator(path, route, method).validate(body)


def check_against_openapi(request, path):
    route = next(
        route for pattern, route in _compile_routes(path) if pattern.fullmatch(request.path)
    )
    assert request.method.lower() in _load_openapi_spec(path)["paths"][route]
    if request.json is not None:
        _check_body(path, route, request.method.lower(), json.dumps(request.json))
