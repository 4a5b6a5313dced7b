import json
from dataclasses import asdict

import cv2
import numpy as np
import pytest
import tifffile

from ilcseg import InputError, read_image
from ilcseg.io.rasters import ArrayRaster, open_raster
from ilcseg.io.rasters.filling import fill
from ilcseg.io.rasters.profile import Profile
from ilcseg.io.rasters.profiling import View, learn_profile
from ilcseg.io.rasters.stretching import stretch
from ilcseg.io.rasters.suiting import check_suits

RANDOM = np.random.default_rng(0)
#: From 0 to 1.
SCENE = cv2.resize(RANDOM.random((12, 12, 7)), (96, 80))
PHOTO = (SCENE[..., :3] * 255).astype(np.uint8)
COUNTS = (SCENE * 3000 + 500).astype(np.uint16)


def learn(*arrays, **options):
    return learn_profile([View(ArrayRaster(array)) for array in arrays], **options)


def picture(profile, array):
    check_suits(profile, ArrayRaster(array), force=False)
    return profile.picture(ArrayRaster(array)).values


@pytest.mark.parametrize("dtype", ["u1", "i2", ">u2", "i8", "f2", "f4", "f8"])
def test_stretching_against_its_formula(dtype):
    values = RANDOM.integers(0, 120, (5, 37, 6)).astype(dtype)
    ranges = [(10 * band, 30 + 12 * band) for band in range(6)]
    lows, highs = np.transpose(ranges)
    level = (values - lows) / (highs - lows) * 231
    beyond = level - level.clip(0, 231)
    expected = 12 + level.clip(0, 231) + 12 * beyond / (12 + abs(beyond))
    found = stretch(values, ranges, (3, 0, 1))
    assert abs(found - expected[..., [3, 0, 1, 2, 4, 5]]).max() < 0.501


@pytest.mark.parametrize("bands", [1, 2, 3, 7])
def test_units_do_not_matter(bands):
    scene = SCENE[..., :bands]
    hot = (scene * 1000).astype(np.uint16)
    hot[3, 3] = 65535
    expected = picture(learn(scene), scene).astype(int)
    assert expected.shape[2] == max(3, bands) and np.ptp(expected) > 220
    for form in (hot, (scene * 1000 + 33_000).astype(np.uint16), scene * 25 - 30, scene / 1e4):
        assert np.quantile(abs(picture(learn(form), form) - expected), 0.999) <= 3


def test_a_value_means_the_same_in_every_image():
    profile = learn(COUNTS, COUNTS // 2)
    dim = COUNTS.copy()
    dim[40:] = 300
    np.testing.assert_array_equal(picture(profile, dim)[:40], picture(profile, COUNTS)[:40])
    assert Profile.from_json(json.loads(json.dumps(asdict(profile)))) == profile


def test_rare_bright_spots_stand_out_from_noise():
    spots = RANDOM.normal(200, 5, (200, 200)).astype(np.uint16)
    spots[50:54, 50:54] = 9000
    shown = picture(learn(spots), spots)
    assert shown[51, 51, 0] > 250 and np.quantile(shown, 0.99) < 80


def test_photos_are_untouched():
    profile = learn(PHOTO)
    assert np.shares_memory(picture(profile, PHOTO), PHOTO)
    for deep in (PHOTO * np.uint16(257), np.round(PHOTO / 255 * 4095).astype(np.uint16)):
        np.testing.assert_array_equal(picture(profile, deep), PHOTO)
        np.testing.assert_array_equal(picture(learn(PHOTO, deep), deep), PHOTO)
        np.testing.assert_array_equal(
            picture(learn(deep, white=int(deep.max()) | 4095), deep), PHOTO
        )
        assert abs(picture(learn(deep), PHOTO) - picture(learn(deep), deep).astype(int)).max() <= 1


def test_bands_are_chosen_in_order():
    np.testing.assert_array_equal(
        picture(learn(COUNTS, bands=[4, 3, 2]), COUNTS),
        picture(learn(COUNTS[..., 3:0:-1]), COUNTS[..., 3:0:-1]),
    )
    with pytest.raises(InputError, match="from 1 to 7"):
        learn(COUNTS, bands=[8])
    with pytest.raises(InputError, match="has 4 bands, but"):
        learn(COUNTS, COUNTS, COUNTS[..., :4])
    with pytest.raises(InputError, match="other units"):
        learn(COUNTS, SCENE)


def test_nodata_changes_neither_the_scaling_nor_its_neighbours(geotiff):
    pictures = []
    for nodata in (0, -9999, 32767):
        values = COUNTS.astype(np.int16)
        values[:, :50] = nodata
        path = geotiff(values, nodata=nodata)
        pictures.append(learn_profile([View(path)]).picture(open_raster(path)).values)
    assert (np.ptp(pictures, axis=0) == 0).all()
    np.testing.assert_array_equal(pictures[0][:, 40:50], pictures[0][:, 60:50:-1])


def test_filling_takes_valid_pixels_only():
    valid = RANDOM.random((30, 40)) > 0.9
    fill(out := np.dstack([valid * np.uint8(7)] * 5), valid)
    assert (out == 7).all()


@pytest.mark.parametrize(
    ("trained", "image", "message"),
    [
        (PHOTO, COUNTS, "has 7 bands"),
        (COUNTS, PHOTO, "has 3 bands"),
        (PHOTO[..., 0], PHOTO, "has 3 bands"),
        (PHOTO, PHOTO[..., 0], "learned colour"),
        (PHOTO, SCENE[..., :3], "other units"),
        (COUNTS, SCENE, "other units"),
        (SCENE, COUNTS, "other units"),
        (COUNTS + 33_000, COUNTS, "other units"),
        (COUNTS[..., 0], PHOTO[..., 0], "other units"),
        (PHOTO[..., 0] + np.uint16(100), PHOTO[..., 0], "other units"),
        (SCENE * 20 - 25, SCENE * 0.3, "other units"),
        (SCENE * 0.3, SCENE * 20 - 25, "other units"),
    ],
)
def test_an_image_that_does_not_fit(trained, image, message):
    profile = learn(trained)
    with pytest.raises(InputError, match=message):
        picture(profile, image)
    if message.startswith("has"):
        with pytest.raises(InputError, match=message):
            check_suits(profile, ArrayRaster(image), force=True)
    else:
        check_suits(profile, ArrayRaster(image), force=True)
        assert profile.picture(ArrayRaster(image)).values.shape == (80, 96, profile.channels)


@pytest.mark.parametrize(
    ("trained", "image"),
    [
        (PHOTO[..., 0], PHOTO[..., [1, 1, 1]]),
        (COUNTS[..., 0], COUNTS[..., [1, 1, 1]]),
        (COUNTS[..., [1, 1, 1]], COUNTS[..., 0]),
        (PHOTO, PHOTO[..., [1, 1, 1]]),
        (PHOTO, PHOTO // 40),
        (COUNTS[..., :3], COUNTS[..., :3] // 200),
        (COUNTS[..., :3] + 33_000, COUNTS[..., :3] * 0),
        (SCENE, SCENE / 50),
        (COUNTS, COUNTS.astype(np.float32) * 1.5),
        (SCENE, SCENE * np.nan),
    ],
)
def test_an_image_that_fits(trained, image):
    assert picture(learn(trained), image).shape[:2] == (80, 96)


def test_format_1_keeps_its_rules(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PHOTO[..., 0] * np.float32(257))
    four = np.dstack([PHOTO, PHOTO[..., 0]])
    tifffile.imwrite(tmp_path / "b.tif", four, photometric="rgb", extrasamples=["unspecified"])
    for name, expected in (("a.tif", PHOTO[..., [0, 0, 0]]), ("b.tif", PHOTO)):
        raster = open_raster(tmp_path / name)
        check_suits(Profile(), raster, force=False)
        np.testing.assert_array_equal(Profile().picture(raster).values, expected)
    grey = picture(Profile(), read_image(tmp_path / "a.tif"))
    np.testing.assert_array_equal(grey, PHOTO[..., [0, 0, 0]])


def test_a_large_file_gives_the_same_picture_by_strips(geotiff, monkeypatch):
    values = np.random.default_rng(0).integers(1, 9000, (700, 40, 5), np.uint16)
    values[250:300, :9] = 0
    path, window = geotiff(values, nodata=0), np.s_[100:650, 3:37]
    profile = learn_profile([View(path)], bands=(5, 1, 2, 3))
    whole = profile.picture(open_raster(path), window)
    monkeypatch.setattr("ilcseg.io.rasters.raster._KEPT_BYTES", 0)
    assert len(open_raster(path).strips(window)) == 3
    np.testing.assert_equal(profile.picture(open_raster(path), window), whole)
