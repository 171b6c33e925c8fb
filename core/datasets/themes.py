"""Extraction of film themes from the raters' free-text tags.

Most tags are names, opinions, formats or private list names, and no rule separates those from
themes. A tag is therefore used only if it is in the allowlist `themes.txt`.
"""

from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

import pandas as pd

from core.titles.tokenization import tokenize_text

_VOCABULARY_PATH = Path(__file__).with_name("themes.txt")
_MAX_THEMES = 8
# A theme needs this fraction of the raters of the film's top theme, which filters out noise.
_MIN_SHARE_OF_TOP_THEME = 0.1


def extract_themes(chunks: Iterable[pd.DataFrame]) -> pd.Series:
    """Return `|`-separated themes by film id, in decreasing order of distinct raters.

    Each of `chunks` has the columns userId, movieId and tag.
    """
    theme_chunks = [_map_tags_to_themes(chunk) for chunk in chunks]
    if not theme_chunks:
        return pd.Series(dtype="str")
    rater_counts = pd.concat(theme_chunks).groupby(["movieId", "theme"])["userId"].nunique()
    rater_counts = rater_counts[
        rater_counts >= _MIN_SHARE_OF_TOP_THEME * rater_counts.groupby("movieId").transform("max")
    ]
    top_themes = (
        rater_counts.sort_values(ascending=False, kind="stable")
        .groupby("movieId")
        .head(_MAX_THEMES)
    )
    return top_themes.reset_index().groupby("movieId")["theme"].agg("|".join)


def merge_themes(fact_themes: pd.Series, tag_themes: pd.Series) -> pd.Series:
    """Return each film's `fact_themes` followed by its `tag_themes`, in canonical spelling."""
    cells = (
        fact_themes.fillna("")
        + "|"
        + tag_themes.reindex(fact_themes.index).astype("str").fillna("")
    )
    return cells[cells != "|"].map(_normalize_themes).reindex(fact_themes.index).astype("str")


def _normalize_themes(cell: str) -> str:
    return "|".join(_load_vocabulary().get(_normalize_tag(name), name) for name in cell.split("|"))


def _map_tags_to_themes(tags: pd.DataFrame) -> pd.DataFrame:
    themes = {
        tag: _load_vocabulary().get(_normalize_tag(tag)) for tag in tags["tag"].dropna().unique()
    }
    return tags.assign(theme=tags["tag"].map(themes)).drop(columns="tag").dropna(subset="theme")


@cache
def _load_vocabulary() -> dict[str, str]:
    """Return the canonical theme for each normalized tag in `themes.txt`."""
    lines = _VOCABULARY_PATH.read_text("utf-8").splitlines()
    entries = [line.split("|") for line in lines if not line.startswith("#")]
    return {_normalize_tag(tag): tags[0] for tags in entries for tag in tags}


@lru_cache(maxsize=2**12)
def _normalize_tag(tag: str) -> str:
    return "".join(tokenize_text(tag)).removesuffix("s")
