import json

import numpy as np
import pytest
from rasterio import CRS, Affine, features, warp
from rasterio.control import GroundControlPoint

from ilcseg.arrays import VOID
from ilcseg.datasets.labels import read_pages
from ilcseg.datasets.labels.protocol import Canvas, Options
from ilcseg.measuring.digest import digest
from ilcseg.measuring.geojson import write_geojson
from ilcseg.measuring.labelme import write_labelme

NAMES = ("background", "Bäume", "road")


def read_back(path, names, shape):
    canvas = Canvas(shape)
    drawing = read_pages(path, "labelme", Options())[0].draw(canvas, canvas.whole)
    classes = [VOID if name == "__ignore__" else names.index(name) for name in drawing.names]
    return np.array([*classes, 0 if "background" in names else -9])[drawing.codes]


@pytest.mark.parametrize("names", [NAMES, ("a", "b", "c")])
@pytest.mark.parametrize(("blur", "void"), [(0, False), (1, True), (3, False), (12, False)])
def test_labelme_reads_back_as_the_mask(random_mask, tmp_path, names, blur, void):
    labels = random_mask(1, blur, void, (120, 150))
    promised = write_labelme(tmp_path / "a.json", labels, names, "../a.jpg")
    read = read_back(tmp_path / "a.json", names, labels.shape)
    assert (read == labels).mean() >= 0.99
    assert read.min() == labels.min()
    assert digest(read) == promised
    shapes = json.loads((tmp_path / "a.json").read_text())["shapes"]
    assert min(len(shape["points"]) for shape in shapes) >= 3


def test_a_ring_is_two_shapes_with_few_points(tmp_path):
    radii = np.hypot(*np.mgrid[-200:200, -200:200])
    write_labelme(tmp_path / "a", ((radii < 100) & (radii > 50)).view(np.uint8), NAMES, "a.jpg")
    shapes = json.loads((tmp_path / "a").read_text())["shapes"]
    assert [shape["label"] for shape in shapes] == ["Bäume", "background"]
    assert max(len(shape["points"]) for shape in shapes) < 50


UTM = Affine(1000, 0, 300000, 0, -1000, 7500000)
CORNERS = [
    GroundControlPoint(y, x, 300000 + 1000 * x, 7500000 - 1000 * y)
    for y in (0, 90)
    for x in (0, 400)
]


@pytest.mark.parametrize(
    ("transform", "crs"),
    [(UTM, CRS.from_epsg(32633)), (CORNERS, CRS.from_epsg(32633)), (UTM, None)],
)
def test_geojson_reads_back_as_the_mask(random_mask, tmp_path, transform, crs):
    labels = random_mask(2, 2, True, (90, 400))
    labels[:5] = 2  # A long edge, which bends in degrees.
    assert write_geojson(tmp_path / "a", labels, NAMES, transform, crs) == digest(labels.clip(0))
    found = json.loads((tmp_path / "a").read_text())["features"]
    assert any(len(feature["geometry"]["coordinates"]) > 1 for feature in found)
    shapes = []
    for feature in found:
        x, y = np.array(feature["geometry"]["coordinates"][0]).T
        assert x[:-1] @ y[1:] > x[1:] @ y[:-1]
        geometry = feature["geometry"]
        geometry = warp.transform_geom("EPSG:4326", crs, geometry) if crs else geometry
        shapes.append((geometry, NAMES.index(feature["properties"]["class"])))
    assert (features.rasterize(shapes, labels.shape, transform=UTM) == labels.clip(0)).all()


def test_geojson_of_background_alone_is_empty(tmp_path):
    write_geojson(tmp_path / "a", np.zeros((4, 4), np.uint8), NAMES, UTM, None)
    assert json.loads((tmp_path / "a").read_text())["features"] == []


def test_a_digest_tells_classes_and_not_types():
    labels = np.arange(6, dtype=np.uint8).reshape(2, 3)
    assert digest(labels) == digest(np.asfortranarray(labels, np.int32))
    assert len({digest(labels), digest(labels.reshape(3, 2)), digest(labels[::-1])}) == 3
