"""A Pillow canvas for text and rectangles. Coordinates are in pixels from the top left."""

import io
from functools import cache, lru_cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

BACKGROUND_COLOUR, TEXT_COLOUR, MUTED_COLOUR, BAR_COLOUR, HIGHLIGHT_COLOUR = (
    "#1e1f22",
    "#f2f3f5",
    "#9a9fa8",
    "#6c7fd8",
    "#e8b339",
)

# The font is bundled: a host may have no fonts, and Pillow's default lacks accents and stars.
FONT_PATH = Path(__file__).parent / "font" / "DejaVuSans.ttf"
_ANCHORS = {"left": "ls", "middle": "ms", "right": "rs"}
_MISSING_GLYPH_CHARACTER = "\uffff"
_REFERENCE_FONT_SIZE = 21


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self._image = Image.new("RGB", (width, height), BACKGROUND_COLOUR)
        self._draw = ImageDraw.Draw(self._image)

    def draw_text(
        self, x: float, y: float, text: str, colour: str, size: int, align: str = "left"
    ) -> None:
        """Draw `text` centred vertically on `y`. `align` is "left", "middle" or "right"."""
        self._draw.text((x, y + size / 3), text, colour, _load_font(size), _ANCHORS[align])

    def draw_rectangle(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        """Draw a filled rectangle. A negative `width` extends it to the left of `x`."""
        left, right = sorted((round(x), round(x + width)))
        self._image.paste(colour, (left, round(y), right, round(y + height)))

    def to_png(self) -> bytes:
        buffer = io.BytesIO()
        self._image.save(buffer, "png", compress_level=1)
        return buffer.getvalue()


def strip_missing_glyphs(text: str) -> str:
    """Return `text` without the characters for which the font has no glyph."""
    return "".join(filter(_measure_glyph_width, text)).strip()


def has_missing_glyphs(text: str) -> bool:
    """Return True if nothing of `text` can be drawn, or the font lacks a letter or digit of it."""
    return not strip_missing_glyphs(text) or not all(
        map(_measure_glyph_width, filter(str.isalnum, text))
    )


def measure_text_width(text: str, size: int) -> float:
    return sum(map(_measure_glyph_width, text)) * size / _REFERENCE_FONT_SIZE


def truncate_to_width(text: str, size: int, max_width: float) -> str:
    """Truncate `text` to `max_width` pixels, keeping its last 7 characters (a film's year)."""
    head, tail = text[:-7], text[-7:]
    while head and measure_text_width(text, size) > max_width:
        head = head[:-1]
        text = f"{head.rstrip()}…{tail}"
    return text


@lru_cache(maxsize=2048)
def _measure_glyph_width(character: str) -> float:
    """Return the width in pixels at `_REFERENCE_FONT_SIZE`, or 0 if the font lacks the glyph."""
    font = _load_font(_REFERENCE_FONT_SIZE)
    glyph_mask, missing_glyph_mask = (
        bytes(font.getmask(glyph)) for glyph in (character, _MISSING_GLYPH_CHARACTER)
    )
    return 0 if glyph_mask == missing_glyph_mask else font.getlength(character)


@cache
def _load_font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONT_PATH, size)
