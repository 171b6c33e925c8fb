"""The fuzzer's seed corpus of valid inputs, and its mutation functions."""

import io
import random
import zipfile

import openpyxl

SURVEYS = [
    "Name,Alien (1979),Heat,Amélie\nAnn,4,3.5,\nBob,NA,5,2\nCy,?,1,4.5\n",
    "Our films\n\nName;Alien;Heat\nAnn;4,5;3\nBob;;2\n",
    "member,film,rating\nAnn,Alien (1979),4\nBob,Heat,2.5\nAnn,Heat,1\n",
    "userId,movieId,rating,timestamp\n1,1214,4.0,964982703\n2,6,2.5,964981247\n",
]
EXPORTS = [
    "Date,Name,Year,Letterboxd URI,Rating\n2020-02-21,Alien,1979,,4\n2021-12-01,Heat,1995,,2.5\n",
    "Const,Your Rating,Date Rated,Title,URL,Title Type,IMDb Rating,Year,Genres\n"
    'tt0078748,8,2020-02-21,Alien,,movie,8.5,1979,"Horror, Sci-Fi"\n',
    "position,const,created,Title,Title type,You rated,Year\n"
    "1,tt0078748,Fri Feb 21 00:00:00 2020,Alien,Feature Film,8,1979\n",
    "Score, Film Name, Year, Date Rated, Mini Review, URL, IMDB ID\n"
    '80,"Alien",1979,"Feb 21 2020, 23:59","Tense",,tt0078748\n',
    "movie_id,imdb_id,tmdb_id,rating,average_rating,title\n1214,0078748,348,4.0,4.1,Alien (1979)\n",
    "Film;Year;My rating;Date\nAlien;1979;4,5;21.2.2020\nHeat;1995;3/5;1.12.2021\n",
    '[{"rated_at":"2020-02-21T23:59:59.000Z","rating":8,'
    '"movie":{"title":"Alien","year":1979,"ids":{"imdb":"tt0078748","tmdb":348}}}]',
]
TITLES = [
    *("The Matrix (1999)", "matrix, the", "dune 2021", "2001: A Space Odyssey", "8½", "M*A*S*H"),
    *("Amélie", "rocky iv", "Se7en", "七人の侍", "https://www.imdb.com/title/tt0078748/"),
    *("https://www.themoviedb.org/movie/348-alien", "Alien, Heat (1995), Fargo"),
]
TIMES = [
    *("friday 8pm", "tomorrow at 20:30", "24 Oct 20:00", "2027-03-28 01:30", "in 2 hours"),
    *("next saturday noon", "3/4 9.15pm", "<t:1800000000:F>", "1h30", "1 week 2 days", "1980-1999"),
]
BUTTON_VALUES = ["1", "-3", "0", "4.5", "null", "true", '"newest"', '"watchlist"', "[]", "{}"]

_MUTATION_TOKENS = [
    *"\0\t\n\r \"',;:.-+/\\=@#%()[]{}<>|²½٣İß\u00a0\u200b\u202e\u0301\ufeff🎬",
    *("0", "00", "-1", "31", "60", "99", "0000", "9999", "9" * 25, "1e999", "nan", "inf", "null"),
    *("tt", "pm", "UTC", "+14:00", "year", "ago", "rating", "title", "\\ud800", "[" * 30, "a" * 99),
]


def mutate_text(text: str, rng: random.Random) -> str:
    for _ in range(rng.randint(1, 4)):
        start = rng.randint(0, len(text))
        end = start + rng.choice([0, 0, 1, 2, 4, 12])
        replacement = rng.choice(
            [rng.choice(_MUTATION_TOKENS)] * 4 + ["", text[start:end] * 2, text[:start]]
        )
        text = text[:start] + replacement + text[end:]
    return text


def mutate_file(text: str, rng: random.Random) -> bytes:
    """Mutate `text`, encode it as UTF-8, UTF-16, zip or .xlsx, and sometimes corrupt the bytes."""
    text = mutate_text(text, rng)
    encoders = [str.encode, _encode_utf16, _encode_zip, _encode_workbook]
    [encode] = rng.choices(encoders, [12, 2, 3, 1])
    data = bytearray(encode(text))
    if data and rng.random() < 0.3:
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(len(data))] = rng.randrange(256)
    return bytes(data[: rng.randint(0, len(data))] if rng.random() < 0.05 else data)


def _encode_utf16(text: str) -> bytes:
    return text.encode("utf-16")


def _encode_zip(text: str) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("ratings.csv"), text, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def _encode_workbook(text: str) -> bytes:
    book, file = openpyxl.Workbook(), io.BytesIO()
    for line in text.splitlines():
        cells = "".join(filter(str.isprintable, line)).split(",")
        book.active.append([int(c) if c.isdecimal() and len(c) < 99 else c for c in cells])
    book.save(file)
    return file.getvalue()
