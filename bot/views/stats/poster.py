"""Rendering of the year in review as a PNG poster, sized to be legible on a phone."""

from calendar import month_abbr
from itertools import batched
from typing import NamedTuple

from bot.views.canvas import (
    BAR_COLOUR,
    HIGHLIGHT_COLOUR,
    MUTED_COLOUR,
    TEXT_COLOUR,
    Canvas,
    has_missing_glyphs,
    measure_text_width,
    strip_missing_glyphs,
    truncate_to_width,
)

WIDTH, MARGIN, GAP, PADDING = 900, 32, 16, 20
TILE_WIDTH, TILE_HEIGHT, TILES_TOP = (WIDTH - 2 * MARGIN - GAP) // 2, 164, 372
LARGE_FONT_SIZE, MEDIUM_FONT_SIZE, SMALL_FONT_SIZE = 64, 32, 26
TILE_COLOUR = "#2b2d31"


class Tile(NamedTuple):
    heading: str
    names: list[str]
    """The film titles or people's names that the tile displays."""
    detail: str
    conjunction: str = "and"

    @property
    def joined_names(self) -> str:
        return f" {self.conjunction} ".join(self.names)


class Poster(NamedTuple):
    name: str
    year: int
    totals: dict[str, int]
    """The headline counts, keyed by a singular noun such as "film"."""
    monthly_film_counts: list[int]
    tiles: list[Tile]


def assign_name_placeholders(poster: Poster) -> dict[str, str]:
    """Return a placeholder such as `#1` for each tile name with glyphs that the font lacks."""
    names = dict.fromkeys([*tile.names for tile in poster.tiles])
    return {name: f"#{number}" for number, name in enumerate(filter(has_missing_glyphs, names), 1)}


def draw_poster(poster: Poster, placeholders: dict[str, str]) -> bytes:
    rows = [*batched(poster.tiles, 2, strict=False)]
    height = TILES_TOP + len(rows) * (TILE_HEIGHT + GAP) + 2 * MARGIN - GAP
    canvas = Canvas(WIDTH, height)
    canvas.draw_rectangle(0, 0, WIDTH, 8, HIGHLIGHT_COLOUR)
    canvas.draw_text(MARGIN, 76, str(poster.year), HIGHLIGHT_COLOUR, LARGE_FONT_SIZE)
    name = (
        "A year in films" if has_missing_glyphs(poster.name) else strip_missing_glyphs(poster.name)
    )
    canvas.draw_text(
        WIDTH - MARGIN, 80, truncate_to_width(name, 40, WIDTH - 280), TEXT_COLOUR, 40, "right"
    )
    for column, (noun, total) in enumerate(poster.totals.items()):
        x = WIDTH * (column + 0.5) / len(poster.totals)
        canvas.draw_text(x, 166, f"{total:,}", TEXT_COLOUR, LARGE_FONT_SIZE - 8, "middle")
        canvas.draw_text(
            x, 214, noun if total == 1 else f"{noun}s", MUTED_COLOUR, SMALL_FONT_SIZE, "middle"
        )
    _draw_months(canvas, poster.monthly_film_counts, bottom=TILES_TOP - 56)
    for row, tiles in enumerate(rows):
        for column, tile in enumerate(tiles):
            x, y = MARGIN + column * (TILE_WIDTH + GAP), TILES_TOP + row * (TILE_HEIGHT + GAP)
            width = TILE_WIDTH if len(tiles) == 2 else WIDTH - 2 * MARGIN
            names = [
                placeholders.get(tile_name) or strip_missing_glyphs(tile_name)
                for tile_name in tile.names
            ]
            _draw_tile(canvas, tile._replace(names=names), x, y, width)
    canvas.draw_text(
        WIDTH - MARGIN, height - MARGIN, "Matinee", MUTED_COLOUR, SMALL_FONT_SIZE - 4, "right"
    )
    return canvas.to_png()


def _draw_months(canvas: Canvas, film_counts: list[int], bottom: int) -> None:
    step = (WIDTH - 2 * MARGIN + GAP) / len(film_counts)
    for month_index, film_count in enumerate(film_counts):
        x, height = MARGIN + month_index * step, max(64 * film_count / max(film_counts), 2)
        canvas.draw_rectangle(
            x, bottom - height, step - GAP, height, BAR_COLOUR if film_count else TILE_COLOUR
        )
        canvas.draw_text(
            x + (step - GAP) / 2,
            bottom + 20,
            month_abbr[month_index + 1],
            MUTED_COLOUR,
            21,
            "middle",
        )


def _draw_tile(canvas: Canvas, tile: Tile, x: float, y: float, width: float) -> None:
    canvas.draw_rectangle(x, y, width, TILE_HEIGHT, TILE_COLOUR)
    x, max_width = x + PADDING, width - 2 * PADDING
    canvas.draw_text(x, y + 26, tile.heading, MUTED_COLOUR, SMALL_FONT_SIZE - 2)
    if measure_text_width(tile.joined_names, MEDIUM_FONT_SIZE) <= max_width:
        canvas.draw_text(x, y + 80, tile.joined_names, TEXT_COLOUR, MEDIUM_FONT_SIZE)
    else:
        for line_index, line in enumerate(_wrap_tile_names(tile, max_width)):
            canvas.draw_text(
                x,
                y + 64 + 32 * line_index,
                truncate_to_width(line, SMALL_FONT_SIZE, max_width),
                TEXT_COLOUR,
                SMALL_FONT_SIZE,
            )
    canvas.draw_text(
        x,
        y + 136,
        truncate_to_width(tile.detail, SMALL_FONT_SIZE, max_width),
        HIGHLIGHT_COLOUR,
        SMALL_FONT_SIZE,
    )


def _wrap_tile_names(tile: Tile, max_width: float) -> tuple[str, str]:
    if len(tile.names) > 1:
        return tile.names[0], f"{tile.conjunction} {tile.names[1]}"
    words = tile.joined_names.split()
    valid_split_indices = [
        word_count
        for word_count in range(1, len(words))
        if measure_text_width(" ".join(words[:word_count]), SMALL_FONT_SIZE) <= max_width
    ]
    split_index = max(valid_split_indices, default=1)
    return " ".join(words[:split_index]), " ".join(words[split_index:])
