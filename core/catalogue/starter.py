"""Paths of the bundled starter catalogue. Its licence terms are in `data/NOTICE.md`."""

from pathlib import Path

STARTER = Path(__file__).parent / "data" / "starter.zip"
"""The films and ratings of the 2016 edition of MovieLens."""

FILM_TABLE = STARTER.with_name("films.tsv")
"""Model-written facts about well-known films, including those released after that edition."""

KNOWN_TV_SERIES = STARTER.with_name("tv_series.txt")
"""Titles and years of highly rated TV series, which would top lists if treated as films."""
