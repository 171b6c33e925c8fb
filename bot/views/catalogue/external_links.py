"""Links to a film on IMDb, Letterboxd and TMDB, and TMDB's poster and logo thumbnails."""

from urllib.parse import quote

from discord import ui

from bot.views.card import Part
from core.catalogue.film import Film
from core.sources.tmdb import TMDB_LOGO, Details


def build_film_urls(film: Film) -> dict[str, str]:
    """Return URLs by site name: the film's page if its id is known, or else a search URL."""
    search_query = quote(f"{film.title[:35]} {film.year or ''}".strip(), safe="", errors="ignore")
    imdb_path = f"title/{film.imdb_id}/" if film.imdb_id else f"find/?q={search_query}"
    letterboxd_path = f"imdb/{film.imdb_id}/" if film.imdb_id else f"search/films/{search_query}/"
    urls = {
        "IMDb": f"https://www.imdb.com/{imdb_path}",
        "Letterboxd": f"https://letterboxd.com/{letterboxd_path}",
    }
    if film.tmdb_id:
        urls["TMDB"] = f"https://www.themoviedb.org/movie/{film.tmdb_id}"
    return urls


def attach_poster(text: str, details: Details | None) -> Part:
    if details is None or not details.poster_url:
        return text
    return ui.Section(text, accessory=ui.Thumbnail(details.poster_url, description="Poster"))


def attach_tmdb_logo(text: str) -> Part:
    """Return `text`, which contains the TMDB attribution, with the TMDB logo beside it."""
    return ui.Section(text, accessory=ui.Thumbnail(TMDB_LOGO, description="TMDB"))
