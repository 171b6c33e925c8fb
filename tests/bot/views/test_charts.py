import io

from PIL import Image, ImageChops, ImageColor

from bot.views.bar_chart import HIGHLIGHT_COLOUR, LABEL_RIGHT_X, MARGIN, ROW_HEIGHT
from bot.views.charts import Bar, Panel, render_chart


async def render_bar_image(label, value=1.0):
    panel = Panel("Bias", [Bar(label, value, "", highlighted=True)], 1, ("harsh", "kind"))
    [file] = (await render_chart([panel])).files
    return Image.open(io.BytesIO(file.fp.read()))


def find_bar_edges(image):
    """Return the left and right x coordinates of the highlighted bar, in pixels."""
    plot = image.crop((LABEL_RIGHT_X, 0, *image.size))
    colour = ImageColor.getrgb(HIGHLIGHT_COLOUR)
    xs = [
        x for x in range(plot.width) for y in range(plot.height) if plot.getpixel((x, y)) == colour
    ]
    return min(xs), max(xs) + 1


async def test_bars_grow_both_ways_from_the_middle_and_to_scale():
    (start, middle), (second_bar_start, end) = [
        find_bar_edges(await render_bar_image("Ann", v)) for v in (-0.5, 1)
    ]
    assert middle == second_bar_start
    assert abs(2 * (middle - start) - (end - middle)) <= 1


async def test_signs_that_the_font_lacks_are_left_out_and_accents_are_drawn():
    plain, with_emoji, accented = [
        await render_bar_image(t) for t in ("Amelie", "Amelie 🎬", "Amélie")
    ]
    assert ImageChops.difference(plain, with_emoji).getbbox() is None
    assert ImageChops.difference(plain, accented).getbbox()


async def test_a_long_label_stays_inside_the_picture():
    image = await render_bar_image("W" * 300)
    assert len(image.crop((0, 0, 3, image.height)).getcolors()) == 1


async def test_labels_that_cannot_be_told_apart_are_numbered_in_the_picture_and_named_below():
    names = ["田中太郎", "김민수", "🍿", "Ann 🎬", "Ann 🎥", "Bob 🎬"]
    rendered_chart = await render_chart([Panel("Bias", [Bar(name, 1, "") for name in names], 1)])
    assert rendered_chart.parts[1] == "-# #1 田中太郎 · #2 김민수 · #3 🍿 · #4 Ann 🎬 · #5 Ann 🎥"
    image = Image.open(rendered_chart.files[0].fp)
    top = round(MARGIN + ROW_HEIGHT / 3 + 0.7 * ROW_HEIGHT)
    labels = [
        image.crop((0, top + n * ROW_HEIGHT, LABEL_RIGHT_X, top + (n + 1) * ROW_HEIGHT))
        for n in range(6)
    ]
    assert len({label.tobytes() for label in labels}) == 6
