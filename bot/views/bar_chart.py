"""Rendering of horizontal bar charts as PNG images, sized to be legible on a phone."""

from collections import Counter
from dataclasses import dataclass

from bot.views.canvas import (
    BAR_COLOUR,
    HIGHLIGHT_COLOUR,
    MUTED_COLOUR,
    TEXT_COLOUR,
    Canvas,
    has_missing_glyphs,
    strip_missing_glyphs,
    truncate_to_width,
)
from bot.views.text import truncate_text

WIDTH, MARGIN, ROW_HEIGHT, FONT_SIZE = 600, 18, 32, 21
LABEL_RIGHT_X, CAPTION_WIDTH = 260, 76


@dataclass(frozen=True, slots=True)
class Bar:
    label: str
    value: float
    caption: str
    highlighted: bool = False


@dataclass(frozen=True, slots=True)
class Panel:
    title: str
    bars: list[Bar]
    axis_limit: float
    """The value at the end of the axis. The axis is extended if a bar exceeds it."""
    axis_labels: tuple[str, str] | None = None
    """The labels of the negative and positive directions. If set, zero is in the middle."""


def assign_label_placeholders(labels: list[str]) -> dict[str, str]:
    """Return a placeholder such as `#1` for each of `labels` that cannot be drawn unambiguously.

    A label qualifies if the font lacks some of its glyphs or it truncates to the same text as
    another label.
    """
    rendered_labels = {label: _fit_label(label) for label in labels}
    text_counts = Counter(rendered_labels.values())
    ambiguous_labels = [
        label
        for label, text in rendered_labels.items()
        if text_counts[text] > 1 or has_missing_glyphs(label)
    ]
    return {label: f"#{number}" for number, label in enumerate(ambiguous_labels, 1)}


def draw_panels(panels: list[Panel], placeholders: dict[str, str]) -> bytes:
    """Return a PNG of `panels`, stacked vertically. `placeholders` maps labels to prefixes."""
    row_count = sum(len(panel.bars) + 1.7 + bool(panel.axis_labels) * 0.8 for panel in panels)
    canvas = Canvas(WIDTH, round(row_count * ROW_HEIGHT) + MARGIN)
    y: float = MARGIN + ROW_HEIGHT / 3
    for panel in panels:
        y = _draw_panel(canvas, panel, placeholders, y) + 0.5 * ROW_HEIGHT
    return canvas.to_png()


def _draw_panel(canvas: Canvas, panel: Panel, placeholders: dict[str, str], y: float) -> float:
    """Draw `panel` starting at `y`, and return the y coordinate below its last row."""
    left, right = LABEL_RIGHT_X + 14, WIDTH - MARGIN - CAPTION_WIDTH
    origin_x = (left + right) / 2 if panel.axis_labels else left
    scale = (right - origin_x) / max([panel.axis_limit, *(abs(bar.value) for bar in panel.bars)])
    canvas.draw_text(MARGIN, y, panel.title, TEXT_COLOUR, FONT_SIZE + 3)
    y += 1.2 * ROW_HEIGHT
    if panel.axis_labels:
        canvas.draw_text(
            origin_x - 10, y - 4, f"← {panel.axis_labels[0]}", MUTED_COLOUR, FONT_SIZE - 3, "right"
        )
        canvas.draw_text(
            origin_x + 10, y - 4, f"{panel.axis_labels[1]} →", MUTED_COLOUR, FONT_SIZE - 3
        )
        y += 0.8 * ROW_HEIGHT
    canvas.draw_rectangle(
        origin_x - 1, y - ROW_HEIGHT / 2, 2, len(panel.bars) * ROW_HEIGHT, MUTED_COLOUR
    )
    for bar in panel.bars:
        text_colour = HIGHLIGHT_COLOUR if bar.highlighted else TEXT_COLOUR
        label = _fit_label(f"{placeholders.get(bar.label, '')} {bar.label}")
        canvas.draw_text(LABEL_RIGHT_X, y, label, text_colour, FONT_SIZE, "right")
        canvas.draw_rectangle(
            origin_x,
            y - 11,
            bar.value * scale,
            22,
            HIGHLIGHT_COLOUR if bar.highlighted else BAR_COLOUR,
        )
        canvas.draw_text(WIDTH - MARGIN, y, bar.caption, text_colour, FONT_SIZE, "right")
        y += ROW_HEIGHT
    return y


def _fit_label(label: str) -> str:
    return truncate_to_width(
        strip_missing_glyphs(truncate_text(label, 300)), FONT_SIZE, LABEL_RIGHT_X - MARGIN / 2
    )
