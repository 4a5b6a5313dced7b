"""review.html: the images to label next, in one file that needs no network and runs no script."""

import base64
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import jinja2
import numpy as np

from ilcseg.arrays import Array
from ilcseg.imaging.resizing import resize, resize_labels, shrunk_shape
from ilcseg.io.legend import Legend
from ilcseg.io.masks import overlay

_SIDE = 480


class Card(NamedTuple):
    name: str
    doubt: float
    #: The image and its overlay, as JPEG in base 64.
    pictures: list[str]


def card(name: str, doubt: float, picture: Array, labels: Array, legend: Legend) -> Card:
    shape = shrunk_shape(labels.shape, _SIDE)
    rgb = resize(np.ascontiguousarray(picture[..., :3]), shape)
    tinted = overlay(rgb, resize_labels(labels, shape), legend)
    files = (
        cv2.imencode(".jpg", cv2.cvtColor(each, cv2.COLOR_RGB2BGR))[1] for each in (rgb, tinted)
    )
    return Card(name, doubt, [base64.b64encode(file.data).decode() for file in files])


def page(cards: Sequence[Card], legend: Legend, total: int) -> str:
    """`total` is the number of images that the cards were chosen from."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ilcseg.measuring", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    classes = zip(legend.names, (bytes(colour).hex() for colour in legend.colours), strict=True)
    template = environment.get_template("review.html.jinja")
    return template.render(cards=cards, classes=classes, total=total)
