import base64
import json

import cv2
import numpy as np
import pytest

from ilcseg.datasets.labels import read_pages
from ilcseg.datasets.labels.protocol import Canvas, Options
from ilcseg.errors import InputError

PATCH = base64.b64encode(cv2.imencode(".png", np.eye(10, dtype=np.uint8))[1]).decode()


def read_labelme(path, shape):
    canvas = Canvas(shape)
    return read_pages(path, "labelme", Options())[0].draw(canvas, canvas.whole)


@pytest.mark.parametrize(
    ("kind", "points", "area"),
    [
        (None, [[10, 10], [50, 10], [10, 50]], 41 * 42 / 2),
        ("rectangle", [[39, 29.0], [10, 10]], 30 * 20),
        ("circle", [[40, 30], [52, 46]], np.pi * 20.5**2),
        ("linestrip", [[10, 30], [40, 30], [69, 30]], 60 * 10),
        ("point", [[40, 30]], np.pi * 5.5**2),
        ("mask", [[20, 20], [29, 29]], 10),
    ],
)
def test_shapes_cover_their_area(tmp_path, kind, points, area):
    shape = {"label": 7, "shape_type": kind, "points": points, "mask": PATCH}
    (tmp_path / "a.json").write_text(json.dumps({"shapes": [shape]}))
    drawing = read_labelme(tmp_path / "a.json", (60, 80))
    assert (drawing.names, drawing.codes.shape) == (("7",), (60, 80))
    assert (drawing.codes == 0).sum() == pytest.approx(area, rel=0.03)


@pytest.mark.parametrize(
    "text",
    [
        *("", "[]", '{"images": []}', '{"shapes": [{"label": "a", "points": []}]}', '{"sha'),
        '{"shapes": [{"label": "a", "points": [[0, 0], [NaN, 1], [2, 2]]}]}',
        pytest.param('{"shapes": ' + "[" * 100_000, id="nested"),
    ],
)
def test_other_json_is_named(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=r"a\.json: not valid LabelMe"):
        read_labelme(tmp_path / "a.json", (6, 8))
