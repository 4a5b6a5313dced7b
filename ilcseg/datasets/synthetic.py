"""Generated landscapes with exact masks, for the demo and the tests.

Water has the sky's blue and trees have the grass's green, so the classes need texture as well
as colour.
"""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ilcseg.arrays import Array
from ilcseg.io.legend import Legend
from ilcseg.io.masks import write_mask

LEGEND = Legend(
    names=("sky", "grass", "water", "tree", "house"),
    values=(0, 1, 2, 3, 4),
    colours=((120, 190, 250), (170, 220, 60), (20, 60, 200), (10, 110, 60), (230, 60, 50)),
)
_SKY, _GRASS, _WATER, _TREE, _HOUSE = range(5)


def generate(folder: Path, count: int, size: tuple[int, int] = (240, 320), seed: int = 0) -> None:
    """Writes images/NNN.jpg of this height and width, masks/NNN.png and masks/labelmap.txt."""
    images, masks = folder / "images", folder / "masks"
    images.mkdir(parents=True, exist_ok=True)
    masks.mkdir(exist_ok=True)
    lines = (
        "{}:{},{},{}::\n".format(name, *colour)
        for name, colour in zip(LEGEND.names, LEGEND.colours, strict=True)
    )
    (masks / "labelmap.txt").write_text("".join(lines), encoding="utf-8")
    for number in range(count):
        rgb, labels = scene(size, np.random.default_rng([seed, number]))
        Image.fromarray(rgb).save(images / f"{number:03}.jpg", quality=92)
        write_mask(masks / f"{number:03}.png", labels, LEGEND)


def scene(size: tuple[int, int], random: np.random.Generator) -> tuple[Array, Array]:
    """A uint8 RGB landscape and its labels."""
    canvas = _Canvas(size, random)
    horizon = random.uniform(0.3, 0.55)
    blue = canvas.vary((95, 155, 220), 16)
    green = canvas.vary((85, 140, 60), 16)
    canvas.sky(blue, horizon)
    canvas.meadow(green, horizon)
    shore = canvas.lake(blue, horizon)
    # From the back to the front, each in a column of its own.
    kinds = [_HOUSE, _TREE, *random.choice([_HOUSE, _TREE, _TREE], random.integers(0, 3))]
    columns = random.permutation(4) + random.uniform(0.3, 0.7, 4)
    depths = np.sort(random.uniform(horizon + 0.06, shore, len(kinds)))
    for kind, column, foot in zip(random.permutation(kinds), columns, depths, strict=False):
        middle, scale = column / 4 * canvas.aspect, random.uniform(0.1, 0.14) + (foot - horizon) / 4
        if kind == _HOUSE:
            canvas.house(middle, foot, scale)
        else:
            canvas.tree(middle, foot, scale, green)
    light = random.uniform(0.85, 1.1) * canvas.vary((1, 1, 1), 0.03)
    photo = cv2.GaussianBlur(canvas.rgb, (0, 0), 0.55) * light + random.normal(0, 2, (*size, 3))
    return photo.clip(0, 255).astype(np.uint8), canvas.labels


class _Canvas:
    """Paints in units of the picture's height, so that a scene is the same at any size."""

    def __init__(self, size: tuple[int, int], random: np.random.Generator) -> None:
        self.random = random
        self.aspect = size[1] / size[0]
        self.y, self.x = np.indices(size, np.float32) / size[0]
        self.rgb = np.zeros((*size, 3), np.float32)
        self.labels = np.zeros(size, np.uint8)

    def vary(self, colour: tuple[float, float, float], spread: float) -> Array:
        return np.asarray(colour + self.random.uniform(-spread, spread, 3), np.float32)

    def noise(self, down: int, across: int) -> Array:
        """Smooth noise of about unit variance, with so many bumps in a unit of length."""
        cells = (down + 1, round(across * self.aspect) + 1)
        bumps = self.random.standard_normal(cells, np.float32)
        return cv2.resize(bumps, self.labels.shape[::-1], interpolation=cv2.INTER_CUBIC)

    def paint(self, where: Array, label: int, colour: Array, shade: Array) -> None:
        np.copyto(self.rgb, colour * shade[..., None], where=where[..., None])
        self.labels[where] = label

    def sky(self, blue: Array, horizon: float) -> None:
        clouds = self.noise(7, 3) + 0.4 * self.noise(18, 9) + 0.15 * self.noise(40, 24)
        cover = (clouds - self.random.uniform(0.2, 1.2)).clip(0, 1)
        white = np.maximum(cover * 0.9, 0.45 * self.y / horizon).clip(0, 1)
        self.rgb[:] = blue + (248 - blue) * white[..., None]

    def meadow(self, green: Array, horizon: float) -> None:
        hills = horizon + 0.035 * self.noise(0, 3)
        blades = 0.08 * self.noise(26, 130) + 0.07 * self.noise(9, 3)
        self.paint(self.y > hills, _GRASS, green, 1.2 - 0.25 * self.y + blades)

    def lake(self, blue: Array, horizon: float) -> float:
        """Returns the height of its far shore."""
        shore = self.random.uniform(horizon + 0.18, 0.8)
        middle = self.random.uniform(0.15, 0.85) * self.aspect
        wide, deep = self.random.uniform(0.4, 0.8), self.random.uniform(0.11, 0.2)
        reach = np.hypot((self.x - middle) / wide, (self.y - shore - deep) / deep)
        ripples = 1 + 0.12 * self.noise(90, 12) + 0.04 * self.noise(6, 4)
        self.paint(reach + 0.08 * self.noise(7, 6) < 1, _WATER, blue * 0.92, ripples)
        return float(shore)

    def tree(self, middle: float, foot: float, scale: float, green: Array) -> None:
        across, up = (self.x - middle) / scale, (foot - self.y) / scale
        trunk = (abs(across) < 0.11) & (up > 0) & (up < 1)
        self.paint(trunk, _TREE, self.vary((90, 62, 40), 8), 1 + 0.15 * self.noise(12, 120))
        crown = np.hypot(across, (up - 1.4) / 1.1) + 0.09 * self.noise(24, 24) < 1
        leaves = 0.72 + 0.19 * self.noise(55, 55) + 0.1 * (up - 1.4 - across)
        self.paint(crown, _TREE, green + self.vary((0, 0, 0), 10), leaves)

    def house(self, middle: float, foot: float, scale: float) -> None:
        across, up = (self.x - middle) / scale, (foot - self.y) / scale
        course = np.floor(up * 8)
        mortar = (up * 8 - course < 0.25) | ((across * 4 + course / 2) % 1 < 0.12)
        brick = self.vary(((185, 95, 70), (215, 185, 140))[self.random.integers(2)], 14)
        walls = (abs(across) < 0.9) & (up > 0) & (up < 1.1)
        self.paint(walls, _HOUSE, brick, 1 + 0.2 * mortar + 0.05 * self.noise(60, 40))
        windows = (abs(abs(across) - 0.53) < 0.16) & (abs(up - 0.62) < 0.19)
        door = (abs(across) < 0.16) & (up > 0) & (up < 0.68)
        self.paint(windows | door, _HOUSE, self.vary((55, 55, 70), 10), 0.7 + 0.6 * up)
        roof = (up >= 1.1) & (up < 1.75) & (abs(across) < 1.08 - 0.7 * (up - 1.1))
        self.paint(roof, _HOUSE, self.vary((135, 62, 52), 14), 0.8 + 0.35 * (up * 9 % 1))
