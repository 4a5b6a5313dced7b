"""Maps, stacks and scenes, checked with rasterio and tifffile."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image
from rasterio.control import GroundControlPoint

import ilcseg
from ilcseg.batch import scenes
from ilcseg.errors import InputError
from ilcseg.io.rasters.scale import Scale

UTM = {"crs": "EPSG:32630", "transform": rasterio.Affine(10, 0, 500_000, 0, -10, 4_000_000)}


def write_map(path, pixels, place=UTM, nodata=0) -> None:
    Path(path).parent.mkdir(exist_ok=True)
    height, width, bands = pixels.shape
    shape = {"height": height, "width": width, "count": bands, "dtype": pixels.dtype}
    with rasterio.open(path, "w", "GTiff", nodata=nodata, **shape, **place) as file:
        file.write(pixels.transpose(2, 0, 1))


def read_map(path) -> np.ma.MaskedArray:
    with rasterio.open(path) as file:
        assert (file.crs, file.transform) == (UTM["crs"], UTM["transform"])
        return file.read(masked=True)


def test_a_map_keeps_its_place_and_its_nodata(cli, files, any_model):
    pixels = files.picture().clip(1)
    pixels[:10, :20] = 0
    write_map("in/a.tif", pixels)
    write_map("in/empty.tif", 0 * pixels)
    options = ("--areas", "--probabilities", "--overlays", "--objects", "--shapes", "--review")
    done = cli("segment", any_model, "in", "-o", "out", *options)
    assert done.code == 0, done.err
    model = ilcseg.load(any_model)
    result = model.segment(np.ma.masked_equal(pixels, 0))
    mask, probabilities = read_map("out/a.tif")[0], read_map("out/a.probabilities.tif")
    np.testing.assert_array_equal(mask.mask, pixels[..., 0] == 0)
    np.testing.assert_array_equal(mask.compressed(), result.labels[result.valid])
    np.testing.assert_array_equal(probabilities.mask[0], mask.mask)
    np.testing.assert_allclose(probabilities.transpose(1, 2, 0), result.probabilities, atol=1e-6)

    row, empty = files.rows("out/areas.csv")
    for label, name in enumerate(model.classes):
        assert float(row[f"{name}_mask_m2"]) == 100 * (mask == label).sum()
        assert float(row[f"{name}_m2"]) == pytest.approx(100 * mask.count() * result.areas[label])
    assert (empty["status"], empty["sky"], empty["sky_pixels"]) == ("ok", "", "0")
    objects = files.rows("out/objects.csv")
    assert sum(float(each["area"]) for each in objects) == 100 * mask.count()
    assert all(500_000 < float(each["centre_x"]) < 500_640 for each in objects)
    assert len(json.loads(Path("out/a.geojson").read_text())["features"]) >= len(objects)
    assert "2 up to date" in cli("segment", any_model, "in", "-o", "out", *options).out


def test_degrees_give_square_metres(cli, files, model):
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(1e-4, 0, 10, 0, -1e-4, 60)}
    write_map("a.tif", files.picture(), place, None)
    cli("segment", model, "a.tif", "-o", "out", "--areas")
    (row,) = files.rows("out/areas.csv")
    total = sum(float(row[f"{name}_m2"]) for name in ilcseg.load(model).classes)
    assert total == pytest.approx(48 * 64 * 11.141 * 5.580, rel=5e-3)


def test_too_few_control_points_give_objects_in_pixels_and_no_outlines(cli, files, model):
    place = {"crs": "EPSG:4326", "gcps": [GroundControlPoint(0, 0, 10, 60)]}
    write_map("a.tif", files.picture(), place, None)
    assert cli("segment", model, "a.tif", "-o", "out", "--objects").code == 0
    assert {row["unit"] for row in files.rows("out/objects.csv")} == {"pixel"}
    done = cli("segment", model, "a.tif", "-o", "out", "--shapes")
    assert (done.code, "a.tif: it has no place on a map" in done.err) == (1, True)


def test_the_format_can_be_chosen(cli, files, model):
    write_map("in/map.tif", files.picture(), nodata=None)
    files.photos("in/photo.tif")
    for options, names in [
        ((), ["map.tif", "photo.png"]),
        (("--format", "png"), ["map.png", "photo.png"]),
        (("--format", "tiff"), ["map.tif", "photo.tif"]),
    ]:
        out = f"out{''.join(options)}"
        assert cli("segment", model, "in", "-o", out, *options).code == 0
        assert list(files.contents(out)) == names
        np.testing.assert_array_equal(*(files.mask(f"{out}/{name}") for name in names))


def test_a_maps_mask_replaces_neither_it_nor_a_namesakes_result(cli, files, model):
    write_map("maps/a.tif", files.picture())
    done = cli("segment", model, "maps", "-o", "maps", "--overwrite")
    assert (done.code, "a.tif is among the inputs" in done.err) == (2, True)
    files.photos("photos/a.tif", first_seed=1)
    assert cli("segment", model, "photos", "-o", "photos").code == 0
    cli("segment", model, "photos", "-o", "out")
    assert "is the result for" in cli("segment", model, "maps", "-o", "out").err


def test_a_stack_goes_plane_by_plane(cli, files, model):
    planes = np.stack([files.picture(seed) for seed in range(3)])
    metadata = {"axes": "ZYXS", "unit": "um"}
    tifffile.imwrite("a.tif", planes, imagej=True, resolution=(2, 2), metadata=metadata)
    files.photos("b.jpg")
    options = ("a.tif", "b.jpg", "--areas", "--objects", "--review", "--probabilities")
    done = cli("segment", model, *options, "-o", "out")
    assert (done.code, "2 segmented" in done.out) == (0, True), done.err
    results = list(map(ilcseg.load(model).segment, planes))
    with tifffile.TiffFile("out/a.tif") as file:
        assert (file.series[0].axes, file.pages[0].resolution) == ("ZYX", (2, 2))
        np.testing.assert_array_equal(file.asarray(), [result.labels for result in results])
    with h5py.File("out/a/000002.probabilities.h5") as file:
        np.testing.assert_allclose(file["probabilities"], results[2].probabilities, atol=1e-6)
    rows = files.rows("out/areas.csv")
    assert [row["file"] + row["plane"] for row in rows] == ["a.tif0", "a.tif1", "a.tif2", "b.jpg"]
    for row, result in zip(rows, results, strict=False):
        assert float(row["sky_mask_um2"]) == (result.labels == 0).sum() / 4
    for table in ("objects", "review"):
        assert {row["plane"] for row in files.rows(f"out/{table}.csv")} == {"0", "1", "2", ""}
    assert "2 up to date" in cli("segment", model, *options, "-o", "out").out

    assert cli("segment", model, *options, "-o", "png", "--format", "png").code == 0
    np.testing.assert_array_equal(files.mask("png/a/000001.png"), results[1].labels)
    assert files.rows("png/areas.csv") == rows
    Image.new("L", (64, 48)).save("png/a/000001.png")
    cli("segment", model, *options, "-o", "png", "--format", "png")
    assert [row["status"] for row in files.rows("png/areas.csv")] == ["ok", "edited", "ok", "ok"]


def test_bands_are_chosen_or_asked_for(cli, files, model):
    rgb = files.picture()
    np.save("a.npy", np.dstack([255 - rgb, rgb[..., ::-1]]))
    done = cli("segment", model, "a.npy", "-o", "out", "--force")
    assert (done.code, "--bands" in done.err) == (1, True)
    assert cli("segment", model, "a.npy", "-o", "out", "--bands", "6,5,4").code == 0
    np.testing.assert_array_equal(files.mask("out/a.png"), ilcseg.load(model).segment(rgb).labels)
    assert "1 segmented" in cli("segment", model, "a.npy", "-o", "out", "--bands", "1,2,3").out


def test_grey_for_a_colour_model_needs_force(cli, files, model):
    Image.fromarray(files.picture()).convert("L").save("a.png")
    done = cli("segment", model, "a.png", "-o", "out")
    assert (done.code, "--force" in done.err, Path("out/a.png").exists()) == (1, True, False)
    assert cli("segment", model, "a.png", "-o", "out", "--force").code == 0


@pytest.mark.parametrize("jobs", [1, 3])
def test_the_first_image_that_can_tell_sets_the_scale(cli, files, model, monkeypatch, jobs):
    def scale_for(self, rasters, asked):
        names = "".join(Path(raster.name).stem for raster in rasters)
        if names[0] in "ao":
            raise InputError("give --scale")
        return Scale(1.0 if names == "bc" else 0.25, f"as {names} show")

    files.photos("in/a.png", "in/b.png", "in/c.png")
    Image.fromarray(files.picture(size=(50, 50))).save("in/odd.png")
    trained = ilcseg.load(model)
    expected = [trained.predict(files.picture(seed), scale=1.0).labels for seed in range(3)]
    monkeypatch.setattr(ilcseg.Model, "scale_for", scale_for)
    done = cli("segment", model, "in", "-o", "out", "-j", jobs)
    assert (done.code, done.err) == (
        1,
        "64×48, as in b.png: as bc show\nerror: in/odd.png: give --scale\n",
    )
    np.testing.assert_array_equal([files.mask(f"out/{name}.png") for name in "abc"], expected)


def test_a_scene_by_windows_gives_the_whole_ones_results(cli, files, model, monkeypatch):
    pixels = np.tile(files.picture(size=(72, 96)).clip(1), (2, 20, 1))
    pixels[:, :700] = 0
    write_map("a.tif", pixels)
    options = ("--scale", "native", "--areas", "--probabilities", "--overlays", "--objects")
    assert cli("segment", model, "a.tif", "-o", "whole", *options, "--review").code == 0
    windows, real = [], scenes.Scene._segment_window
    monkeypatch.setattr(scenes.Scene, "_segment_window", lambda *a: windows.append(a) or real(*a))
    monkeypatch.setattr(scenes, "_WHOLE", 1000)
    monkeypatch.setattr(scenes, "_WINDOW", 144 * 900 * 21)
    done = cli("segment", model, "a.tif", "-o", "out", *options, "--review", "-j", 2)
    assert (done.code, len(windows) > 4) == (0, True), done.err

    ours, whole = read_map("out/a.tif"), read_map("whole/a.tif")
    np.testing.assert_array_equal(ours.mask, whole.mask)
    assert (ours == whole).mean() > 0.995
    ours, whole = (read_map(f"{out}/a.probabilities.tif") for out in ("out", "whole"))
    assert np.abs(ours - whole).mean() < 2e-3
    for table, column in (("areas", "sky"), ("review", "doubt")):
        ours, whole = (
            float(files.rows(f"{out}/{table}.csv")[0][column]) for out in ("out", "whole")
        )
        assert ours == pytest.approx(whole, abs=5e-3)
    ours, whole = (files.mask(f"{out}/a.overlay.jpg").astype(int) for out in ("out", "whole"))
    assert np.abs(ours - whole)[:, 700:].mean() < 1
    assert sum(int(row["pixels"]) for row in files.rows("out/objects.csv")) == 144 * 1220
    assert not list(Path("out/.ilcseg/staging").iterdir())


def test_an_image_that_is_enlarged_counts_at_that_size(cli, files, model, monkeypatch):
    pixels = np.tile(files.picture(size=(36, 48)).clip(1), (2, 20, 1))
    write_map("a.tif", pixels)
    monkeypatch.setattr(ilcseg.Model, "scale_for", lambda *_: Scale(2.0))
    windows, real = [], scenes.Scene._segment_window
    monkeypatch.setattr(scenes.Scene, "_segment_window", lambda *a: windows.append(a) or real(*a))
    monkeypatch.setattr(scenes, "_WHOLE", 2 * 72 * 960)
    monkeypatch.setattr(scenes, "_WINDOW", 72 * 1600 * 21)
    done = cli("segment", model, "a.tif", "-o", "out", "-j", 1)
    assert (done.code, len(windows) > 1) == (0, True), done.err
    assert (read_map("out/a.tif") == ilcseg.load(model).segment(pixels).labels).mean() > 0.99
