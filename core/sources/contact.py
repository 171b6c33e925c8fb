"""Validation of MATINEE_CONTACT by the rules that Wikimedia applies to a User-Agent header."""

import re

from core.sources.http_client import build_user_agent

MAX_USER_AGENT_LENGTH = 512
CONTACT_FORMS = "an e-mail address, an http(s):// address or [[User:Name]] for a Wikimedia account"

_WIKI_USER = r"[Uu]ser:[\w .()-]+"
_CONTACT_PATTERN = re.compile(
    "|".join(
        [
            r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]*[A-Za-z][\w-]*\.[A-Za-z]{2}",
            r"https?://[\w/.%-]",
            rf"\[\[{_WIKI_USER}\]\]",
            rf"\([A-Za-z0-9]+:[A-Za-z0-9-]+; {_WIKI_USER}\)",
        ]
    ),
    re.ASCII,
)


def is_valid_contact(contact: str) -> bool:
    """Return True if Wikimedia accepts `contact` in a User-Agent. It rejects a bare domain."""
    header = build_user_agent(contact)
    return len(header) <= MAX_USER_AGENT_LENGTH and bool(_CONTACT_PATTERN.search(header))


def describe_contact_problem(contact: str) -> str | None:
    """Return a warning for a `contact` that is empty or invalid, else None."""
    if is_valid_contact(contact):
        return None
    problem = f"is {contact!r}, which is no contact to Wikimedia" if contact else "is not set"
    return (
        f"MATINEE_CONTACT {problem}, so Wikidata is queried more slowly. Set it to {CONTACT_FORMS}."
    )
