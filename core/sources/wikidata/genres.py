"""Mapping of Wikidata's hundreds of genres to MovieLens's eighteen."""

import re
from collections.abc import Iterable

from core.genres import encode_genre_mask

_ITEMS_BY_GENRE = {
    "Action": {"Q188473", "Q1535153"},
    "Adventure": {"Q319221"},
    "Animation": {"Q202866", "Q17517379", "Q20650540", "Q29168811"},
    "Children": {"Q1361932"},
    "Comedy": {"Q157443", "Q40831", "Q859369", "Q860626", "Q224700"},
    "Crime": {"Q959790", "Q496523", "Q19367312", "Q113485322"},
    "Documentary": {"Q93204"},
    "Drama": {"Q130232", "Q859369", "Q645928", "Q113485322"},
    "Fantasy": {"Q157394", "Q132311"},
    "Film-Noir": {"Q185867"},
    "Horror": {"Q200092", "Q224700", "Q853630", "Q10663882"},
    "Musical": {"Q842256"},
    "Mystery": {"Q1200678"},
    "Romance": {"Q1054574", "Q860626"},
    "Sci-Fi": {"Q471839", "Q24925", "Q10663882"},
    "Thriller": {"Q2484376", "Q19367312"},
    "War": {"Q369747"},
    "Western": {"Q172980"},
}
# The name of a rarer genre usually contains its parent genre: "psychological horror film".
_PATTERN_BY_GENRE = {
    "Action": r"action|martial arts|superhero|kung fu|wuxia",
    "Adventure": r"adventure|swashbuckler",
    "Animation": r"animat(ed|ion)|anime|stop.motion",
    "Children": r"children's|family film",
    "Comedy": r"comed(y|ic)|parody|satir(e|ical)|slapstick|mockumentary",
    "Crime": r"crime|gangster|heist|mafia|yakuza|police",
    "Documentary": r"documentary|concert film",
    "Drama": r"(melo|docu)?drama|tragedy|biographical",
    "Fantasy": r"fantasy|fairy tale",
    "Film-Noir": r"film noir",
    "Horror": r"horror|slasher|splatter|zombie|giallo",
    "Musical": r"musical",
    "Mystery": r"mystery|detective|whodunit",
    "Romance": r"roman(ce|tic)",
    "Sci-Fi": r"science fiction|cyberpunk|dystopian|space opera",
    "Thriller": r"thriller|suspense",
    "War": r"war",
    "Western": r"western",
}
_FALSE_POSITIVE_PATTERN = re.compile(r"live.action|pseudo.documentary")


def map_wikidata_genres(items: set[str], names: Iterable[str] = ()) -> int:
    """Return the genre bit mask for a film's genre and class `items` and their English `names`."""
    text = _FALSE_POSITIVE_PATTERN.sub("", "\n".join(names).casefold())
    return encode_genre_mask(
        genre
        for genre, pattern in _PATTERN_BY_GENRE.items()
        if items & _ITEMS_BY_GENRE[genre] or re.search(rf"\b({pattern})\b", text)
    )
