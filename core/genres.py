"""MovieLens's genres, and the encoding of a set of genres as a bit mask."""

from collections.abc import Iterable

# Masks are stored in the database and in buttons: add new genres at the end.
GENRES = (
    "Action", "Adventure", "Animation", "Children", "Comedy", "Crime", "Documentary", "Drama",
    "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller",
    "War", "Western",
)  # fmt: skip

_BIT_BY_GENRE = {name.casefold(): 1 << index for index, name in enumerate(GENRES)}


def encode_genre_mask(names: Iterable[str]) -> int:
    """Return the bit mask of `names`, ignoring case and any name that is not in `GENRES`."""
    return sum({_BIT_BY_GENRE.get(name.strip().casefold(), 0) for name in names})


def decode_genre_mask(mask: int) -> list[str]:
    return [name for index, name in enumerate(GENRES) if mask >> index & 1]
