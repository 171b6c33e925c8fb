"""Builders of small Letterboxd, IMDb, Criticker and Trakt exports, zips and workbooks."""

import csv
import io
import json
import zipfile

from openpyxl import Workbook

IMDB_HEADER = "Const,Your Rating,Date Rated,Title,Original Title,URL,Title Type,Year,Genres"


def build_csv_table(header, *rows):
    text = io.StringIO()
    csv.writer(text).writerows([header.split(","), *rows])
    return text.getvalue().encode()


def parse_csv_rows(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def build_letterboxd_ratings(*ratings, day="2020-02-21"):
    """Return a Letterboxd ratings CSV from (title, year, stars) tuples."""
    rows = [(day, title, year, "https://boxd.it/x", stars) for title, year, stars in ratings]
    return build_csv_table("Date,Name,Year,Letterboxd URI,Rating", *rows)


def build_same_title_ratings(title, year):
    """Return a Letterboxd ratings CSV of two films with the same title and year, rated 1 and 5."""
    rows = [("2020-02-21", title, year, f"https://boxd.it/{stars}", stars) for stars in (1, 5)]
    return build_csv_table("Date,Name,Year,Letterboxd URI,Rating", *rows)


def build_letterboxd_list(*films, day="2020-02-21"):
    rows = [(day, title, year, "https://boxd.it/x") for title, year in films]
    return build_csv_table("Date,Name,Year,Letterboxd URI", *rows)


def build_letterboxd_diary(*viewings):
    """Return a Letterboxd diary CSV from (title, year, stars, watched date) tuples."""
    rows = [("2024-01-01", t, y, "https://boxd.it/x", s, "", "", day) for t, y, s, day in viewings]
    return build_csv_table("Date,Name,Year,Letterboxd URI,Rating,Rewatch,Tags,Watched Date", *rows)


def build_imdb_ratings(*ratings, kind="Movie", day="2020-02-21"):
    """Return an IMDb ratings CSV from (IMDb id, title, year, score) tuples."""
    rows = [
        (imdb_id, score, day, t, t, "", kind, year, "Drama") for imdb_id, t, year, score in ratings
    ]
    return build_csv_table(IMDB_HEADER, *rows)


def build_criticker_ratings(*ratings):
    """Return a Criticker CSV from (title, year, score) tuples."""
    rows = [(score, t, year, "Jun 21 2014, 22:06", "", "", "") for t, year, score in ratings]
    return build_csv_table("Score, Film Name, Year, Date Rated, Mini Review, URL, IMDB ID", *rows)


def build_trakt_export(*items):
    return json.dumps(items, ensure_ascii=False).encode()


def build_zip(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def build_workbook(tabs):
    """Return an .xlsx file from `tabs`, which maps each worksheet's title to its rows."""
    book, file = Workbook(), io.BytesIO()
    for title, rows in tabs.items():
        tab = book.create_sheet(title)
        for row in rows:
            tab.append(row)
    book.save(file)
    return file.getvalue()
