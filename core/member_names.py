"""Parses a list of names and mentions, such as `Ann Lee, bob and @Cat`, into person ids."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

_TOKEN_PATTERN = re.compile(r"<@!?\d{1,19}>|[,;&+]|[^\s,;&+<@]+")
_ALPHANUMERIC_PATTERN = re.compile(r"[^\W_]+")
_MENTION_PATTERN = re.compile(r"<@!?(\d+)>")
_SEPARATOR_TOKENS = (",", ";", "&", "+", "and", "me")


class ParsedMemberList(NamedTuple):
    person_ids: list[int]
    unresolved_names: list[str]
    """The names that match no person, or more than one."""


def parse_member_list(text: str, names: Iterable[tuple[int, str]]) -> ParsedMemberList:
    """Resolve the names and mentions in `text` against `names`, pairs of person id and name.

    The longest matching name is used. A single word of a name also matches, unless it is someone's
    whole name.
    """
    by_name, by_word = defaultdict(set), defaultdict(set)
    for person_id, name in names:
        by_name[_normalize_words(_TOKEN_PATTERN.findall(name))].add(person_id)
        for word in split_name(name):
            by_word[_normalize_words([word])].add(person_id)
    ids_by_tokens = by_word | by_name
    max_token_count = max(map(len, ids_by_tokens), default=1)
    tokens, member_list = _TOKEN_PATTERN.findall(text), ParsedMemberList([], [])
    while tokens:
        token_count = next(
            (
                n
                for n in range(max_token_count, 1, -1)
                if _normalize_words(tokens[:n]) in ids_by_tokens
            ),
            1,
        )
        name_tokens, tokens = tokens[:token_count], tokens[token_count:]
        if mention := _MENTION_PATTERN.fullmatch(name_tokens[0]):
            member_list.person_ids.append(int(mention[1]))
        elif (name := " ".join(name_tokens)).casefold() in _SEPARATOR_TOKENS:
            continue
        elif len(matching_ids := ids_by_tokens.get(_normalize_words(name_tokens), set())) == 1:
            member_list.person_ids.extend(matching_ids)
        else:
            member_list.unresolved_names.append(name)
    return member_list


def split_name(name: str) -> set[str]:
    """Return the casefolded words of a name: `Mary-Jo Lee` has mary-jo, mary, jo and lee."""
    return {
        *_normalize_words([*_TOKEN_PATTERN.findall(name), *_ALPHANUMERIC_PATTERN.findall(name)])
    }


def _normalize_words(words: list[str]) -> tuple[str, ...]:
    return tuple(word.casefold() for word in words)
