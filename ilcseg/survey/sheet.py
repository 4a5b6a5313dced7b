"""A contact sheet of masks over their images, to check by eye."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from ilcseg.datasets.dataset import Dataset, Pair
from ilcseg.datasets.splits import spread
from ilcseg.imaging.grid import colours
from ilcseg.imaging.resizing import resize, resize_labels, shrunk_shape
from ilcseg.io.masks import overlay
from ilcseg.survey.measure import Measure

_COLUMNS, _ROWS = 4, 4
_TILE, _CAPTION, _GAP = 300, 22, 8


def choose(measures: Sequence[Measure]) -> list[Pair]:
    """Photos of each EXIF turn, then the best for each class, then some of all the rest."""
    room = _COLUMNS * _ROWS
    turned = {m.orientation: m.pair for m in measures if m.orientation != 1}
    by_class = [
        max(measures, key=lambda m: m.counts[label] / m.counts.sum()).pair
        for label in range(len(measures[0].counts) - 1)
    ]
    pairs = [m.pair for m in measures]
    ordered = [*turned.values(), *by_class, *spread(pairs, room / len(pairs)), *pairs]
    return list(dict.fromkeys(ordered))[:room]


def tile(dataset: Dataset, pair: Pair) -> Image.Image:
    picture, labels = dataset.read(pair)
    shape = shrunk_shape(picture.shape, _TILE)
    return Image.fromarray(
        overlay(resize(colours(picture), shape), resize_labels(labels, shape), dataset.legend)
    )


def assemble(dataset: Dataset, pairs: Sequence[Pair], tiles: list[Image.Image]) -> Image.Image:
    legend = dataset.legend
    width, height = _TILE + _GAP, max(tile.height for tile in tiles) + _CAPTION + _GAP
    top = _GAP + -(-len(legend.names) // _COLUMNS) * _CAPTION + _GAP
    size = (_GAP + _COLUMNS * width, top + -(-len(tiles) // _COLUMNS) * height)
    sheet = Image.new("RGB", size, "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for place, (name, colour) in enumerate(zip(legend.names, legend.colours, strict=True)):
        x, y = _GAP + place % _COLUMNS * width, _GAP + place // _COLUMNS * _CAPTION
        pen.rectangle((x, y, x + 16, y + 16), colour, "black")
        pen.text((x + 24, y), name[:34], "black", font)
    for place, (pair, picture) in enumerate(zip(pairs, tiles, strict=True)):
        x, y = _GAP + place % _COLUMNS * width, top + place // _COLUMNS * height
        sheet.paste(picture, (x, y))
        pen.text((x, y + picture.height + 2), pair.name[-36:], "black", font)
    return sheet
