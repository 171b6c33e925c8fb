"""Serialization of small dataclasses as JSON documents, each stored in one column.

Field names are persisted. A new field needs a default, so that stored documents still load.
"""

from functools import cache
from typing import Any

from pydantic import TypeAdapter


def serialize_document(document: object) -> str:
    document_class: type = type(document)
    return _get_type_adapter(document_class).dump_json(document).decode()


def deserialize_document[T](document_type: type[T], text: str) -> T:
    document_class: type = document_type
    document: T = _get_type_adapter(document_class).validate_json(text)
    return document


@cache
def _get_type_adapter(document_type: type) -> TypeAdapter[Any]:
    return TypeAdapter(document_type)
