"""Film search for typed text: query parsing, scoring and typo tolerance."""
