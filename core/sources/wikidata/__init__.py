"""Wikidata's clients: the Action API for one film, and SPARQL for facts in bulk."""
