"""Bands, maps, stacks and large scenes."""

import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from rasterio import warp
from rasterio.transform import xy

from ilcseg.arrays import VOID
from ilcseg.survey import rasters

MASK = np.zeros((48, 64), np.uint8)
MASK[8:20, 10:30] = 1
GRID = rasterio.Affine(10, 0, 500_000, 0, -10, 4_000_000)


def noise(*shape):
    return np.random.default_rng(shape).integers(1, 4000, shape).astype(np.int16)


def geotiff(name, bands, transform=GRID, **more):
    Path(name).parent.mkdir(exist_ok=True)
    count, height, width = bands.shape
    size = {"count": count, "height": height, "width": width, "dtype": bands.dtype}
    with rasterio.open(name, "w", crs="EPSG:32615", transform=transform, **size, **more) as file:
        file.write(bands)


def test_bands_are_chosen_and_nodata_is_unlabelled(project):
    image = noise(7, 48, 64)
    image[:, :5] = 0
    mask = MASK.astype(np.int16)
    mask[-3:] = -1
    geotiff("images/a.tif", image, nodata=0)
    geotiff("masks/a.tif", mask[None])
    dataset = project.init()
    picture, labels = dataset.read(dataset.final[0])
    assert picture.shape == (48, 64, 7)
    assert np.array_equal(labels, np.where(image[0], mask, VOID))
    assert "--bands" in project.refused("--preset", "ilc")
    assert project.init("--bands", "4,3,2", "--preset", "ilc").profile.chosen == (3, 2, 1)
    assert project.init("--bands", "1-3,7").profile.chosen == (0, 1, 2, 6)
    assert "has 7 bands" in project.refused("--bands", "8")


def test_a_mask_on_another_grid_is_aligned(project):
    geotiff("images/a.tif", noise(3, 48, 64))
    geotiff("masks/a.tif", MASK[None, 4::2, ::2], GRID @ rasterio.Affine(2, 0, 0, 0, 2, 4))
    labels = project.labels(folders=("images/a.tif", "masks/a.tif"))["a"]
    assert np.array_equal(labels == "object", MASK)
    assert (labels[:4] == "").all()


def layer(crs, member, boxes):
    features = []
    for name, (left, top, right, bottom) in boxes:
        x, y = xy(GRID, [top, top, bottom, bottom], [left, right, right, left], offset="ul")
        ring = np.column_stack(warp.transform("EPSG:32615", crs, x, y)).tolist()
        geometry = {"type": "Polygon", "coordinates": [ring]}
        features.append({"type": "Feature", "properties": {"class": name}, "geometry": geometry})
    stated = {"crs": {"type": "name", "properties": {"name": member}}} if member else {}
    text = json.dumps({"type": "FeatureCollection", "features": features, **stated})
    Path("sites.geojson").write_text(text)
    return "images", "sites.geojson"


@pytest.mark.parametrize(
    ("crs", "member"),
    [
        ("EPSG:4326", None),
        ("EPSG:4326", "urn:ogc:def:crs:OGC:1.3:CRS84"),
        ("EPSG:4326", "urn:ogc:def:crs:EPSG::4326"),
        ("EPSG:3857", "urn:ogc:def:crs:EPSG::3857"),
        ("EPSG:32615", "EPSG:32615"),
        ("EPSG:32615", None),
    ],
)
def test_a_layer_labels_each_image_that_it_lies_over(project, crs, member):
    for name, east in (("a", 0), ("b", 200), ("far", 90_000)):
        geotiff(f"images/{name}.tif", noise(3, 48, 64), GRID.translation(east, 0) @ GRID)
    labels = project.labels(folders=layer(crs, member, [("lake", (10, 8, 30, 20))]))
    assert list(labels) == ["a", "b"]
    assert np.array_equal(labels["a"] == "lake", MASK)
    assert np.array_equal(labels["b"][:, :44] == "lake", MASK[:, 20:])


def test_a_layer_is_not_paired_with_its_own_raster(project):
    geotiff("images/a.tif", noise(3, 48, 64))
    geotiff("images/sites.tif", MASK[None])
    folders = layer("EPSG:4326", None, [("lake", (10, 8, 30, 20))])
    assert "lies over both sites.tif and a.tif" in project.refused(folders=folders)


def test_a_crs_is_never_opened_as_a_file(project):
    geotiff("images/a.tif", noise(3, 48, 64))
    Path("crs.wkt").write_text(rasterio.CRS.from_epsg(32615).to_wkt())
    folders = layer("EPSG:32615", "crs.wkt", [("lake", (10, 8, 30, 20))])
    assert "unknown CRS 'crs.wkt'" in project.refused(folders=folders)


def test_a_few_sites_of_several_classes_leave_the_rest_unlabelled(project):
    geotiff("images/a.tif", noise(3, 48, 64))
    folders = layer("EPSG:4326", None, [(n, (9 * n, 4, 9 * n + 5, 9)) for n in (1, 2, 3.0)])
    assert project.init(folders=folders).legend.names == ("1", "2", "3")
    assert project.init("--unpainted", "learned", folders=folders).legend.names[0] == "background"


@pytest.mark.parametrize("axes", [None, "ZYX", "CYX"])
def test_the_mask_tells_channels_from_planes(project, axes):
    Path("images").mkdir()
    how = {"imagej": True, "metadata": {"axes": axes}} if axes else {"photometric": "minisblack"}
    tifffile.imwrite("images/a.tif", noise(5, 48, 64).astype(np.uint16), **how)
    project.save("masks/a.tif", MASK)
    dataset = project.init()
    assert dataset.read(dataset.final[0])[0].shape == (48, 64, 5)

    masks = np.stack([np.roll(MASK, plane, 0) for plane in range(5)])
    tifffile.imwrite("masks/a.tif", masks, photometric="minisblack")
    dataset = project.init()
    assert np.array_equal([dataset.read(pair)[1] for pair in dataset.final], masks)

    masks[1:3] = 0
    tifffile.imwrite("masks/a.tif", masks, photometric="minisblack")
    assert "2 of its 5 planes are empty; say with --empty-planes" in project.refused()
    assert len(project.init("--empty-planes", "background").final) == 5
    assert [pair.plane for pair in project.init("--empty-planes", "unpainted").final] == [0, 3, 4]

    tifffile.imwrite("masks/a.tif", masks[:2], photometric="minisblack")
    assert "its count of planes is 2" in project.refused()


@pytest.mark.parametrize("shapes", [False, True])
def test_a_scene_is_learned_from_the_windows_that_have_labels(project, monkeypatch, shapes):
    monkeypatch.setattr(rasters, "_MAP_PIXELS", 1e4)
    monkeypatch.setattr(rasters, "_WINDOW", 64)
    geotiff("images/a.tif", noise(4, 320, 384))
    mask = np.zeros((320, 384), np.uint8)
    mask[70:90, 10:30], mask[200:220, 300:340] = 1, 2
    geotiff("masks/a.tif", mask[None], nodata=0)
    boxes = [("a", (10, 70, 30, 90)), ("b", (300, 200, 340, 220))]
    folders = layer("EPSG:4326", None, boxes) if shapes else ("images", "masks")
    dataset = project.init("--ignore", "unpainted", folders=folders)
    assert len(dataset.final) == 3
    for pair in dataset.final:
        picture, labels = dataset.read(pair)
        assert picture.shape == (64, 64, 4)
        assert np.array_equal(labels + 1, mask[pair.window])


def test_a_layer_needs_an_image_with_a_place_on_the_map(project):
    points = [rasterio.control.GroundControlPoint(0, 0, 500_000, 4e6)]
    geotiff("images/a.tif", noise(3, 48, 64), None, gcps=points)
    folders = layer("EPSG:4326", None, [("lake", (10, 8, 30, 20))])
    assert "has no place on a map yet" in project.refused(folders=folders)
