import cv2
import numpy as np
import pytest
from scipy.ndimage import uniform_filter

from ilcseg.imaging.grid import at_points, cell_means, grid_shape
from ilcseg.imaging.resizing import resize
from ilcseg.imaging.tiling import Place
from ilcseg.methods import load_config
from ilcseg.methods.words.features import colour, orientation, texture
from ilcseg.methods.words.features import describing as dense
from ilcseg.methods.words.features.bands import describe_bands
from ilcseg.methods.words.features.describing import describe, dimensions
from ilcseg.methods.words.features.haar import HaarImage
from ilcseg.methods.words.features.picture import Picture
from ilcseg.methods.words.features.planes import BORDER, SLACK, halve, repeat_ends, stack_shape


@pytest.fixture
def rgb():
    return np.random.default_rng(0).integers(0, 256, (45, 62, 3), np.uint8)


def whole(rgb, features, place=None):
    return [np.hstack(list(bands)) for bands in describe(Picture(rgb, place), features)]


def box(planes, side):
    return uniform_filter(planes, (1, side, side), mode="nearest")


def pooled(plane, step):
    rows, columns = grid_shape(plane.shape, step)
    return np.array(
        [
            [
                plane[y * step : (y + 1) * step, x * step : (x + 1) * step].mean()
                for x in range(columns)
            ]
            for y in range(rows)
        ]
    )


@pytest.mark.parametrize("shape", [(9, 2, 12), (1, 1, 1), (2, 3, 37)])
def test_halving_a_stack(shape):
    planes = np.random.default_rng(1).random(shape, np.float32)
    stack = np.empty(stack_shape(*shape), np.float32)
    stack[..., BORDER:-SLACK] = planes
    repeat_ends(stack)
    halves = np.stack([pooled(plane, 2) for plane in planes.transpose(1, 0, 2)], axis=1)
    expected = np.pad(halves, [(0, 0), (0, 0), (BORDER, SLACK)], mode="edge")
    np.testing.assert_allclose(halve(stack), expected, atol=1e-6)


@pytest.mark.parametrize("step", [1, 4, 5, 6])
def test_cell_means_and_points(rgb, step):
    whole = np.s_[: 45 // step, : 62 // step]
    expected = pooled(rgb[..., 0], step)
    assert cell_means(rgb, step).shape == (*expected.shape, 3)
    np.testing.assert_allclose(cell_means(rgb, step)[..., 0][whole], expected[whole], atol=1.01)
    assert at_points(rgb, step)[2, 3, 0] == rgb[2 * step + step // 2, 3 * step + step // 2, 0]


def test_colour(rgb):
    red, green, blue = rgb.astype(float).transpose(2, 0, 1)
    light = (red + green + blue) / 3
    own = np.stack([light, 50 * (red - green) / (light + 10), 50 * (green - blue) / (light + 10)])
    near = box(own, 3)

    def shifted(rows):
        return near[:, np.clip(np.arange(45) + rows, 0, 44)]

    by_plane = [own, own - box(own, 5), shifted(-2) - shifted(2), near, box(own**2, 3) - near**2]
    by_plane = np.stack([*by_plane, shifted(-3), shifted(3)], axis=1).reshape(21, 45, 62)
    hues = [near[1] + near[2], near[1] - near[2], near[1] ** 2 + near[2] ** 2]
    out = np.empty((colour.DIMENSIONS, 45, 62), np.float32)
    colour.describe_colour(rgb, 0, out)
    np.testing.assert_allclose(out, [*by_plane, *hues], atol=0.02, rtol=1e-4)


def test_texture(rgb):
    grey = np.ascontiguousarray(rgb[..., 0])
    padded = np.pad(grey.astype(float), 1, mode="edge")
    west, east, north, south = (
        padded[1:-1, :-2],
        padded[1:-1, 2:],
        padded[:-2, 1:-1],
        padded[2:, 1:-1],
    )
    dx, dy, laplacian = east - west, south - north, west + east + north + south - 4.0 * grey
    pixels = [abs(dx), abs(dy), abs(dx + dy) + abs(dx - dy), abs(laplacian)]
    pixels += [np.minimum(abs(dx) + abs(dy), 6), grey, dx * dx, dy * dy, dx * dy]
    cells = [pooled(plane, 4) for plane in pixels]
    xx, yy, xy = cells[-3:]
    coherence = np.hypot(xx - yy, 2 * xy) / (xx + yy + 10)
    cells = np.array([*cells, coherence, coherence * np.sqrt(xx + yy)])

    def ratios(across, down, diagonal, laplacian, rough, light, xx, yy, _, coherence, edge):
        strength = across + down + 0.5
        shares = [plane / strength for plane in (across, down, diagonal, laplacian, edge)]
        peaks = (xx + yy + 0.5) / strength**2
        return [strength, *shares, peaks, strength / (light + 10), rough, coherence]

    out = np.empty((texture.DIMENSIONS, *cells.shape[1:]), np.float32)
    texture.describe_texture(texture.measure_detail(grey, 4), 0, out)
    np.testing.assert_allclose(out, ratios(*cells) + ratios(*box(cells, 3)), rtol=1e-3, atol=1e-5)


def test_orientation_sums_the_bins_of_ihog(rgb):
    out = np.empty((orientation.DIMENSIONS, 12, 16), np.float32)
    orientation.describe_orientation(
        HaarImage(np.ascontiguousarray(rgb[..., 0]), 1), 24, 4, 1, 0, out
    )
    forward, backward = out[:32].reshape(4, 2, 4, 12, 16).sum(axis=0)
    energy = forward + backward
    mixtures = [energy.max(axis=0), energy[0] + energy[2], energy[0] - energy[2]]
    np.testing.assert_allclose(out[32:43], [*energy, *(forward - backward), *mixtures], atol=1e-6)


def test_position_is_taken_from_the_whole_image(rgb):
    features = load_config("stanford-fast").features
    *_, height, off_centre = whole(rgb, features, Place(400, 800, 1000, 2000))[0]
    assert height[0, 0] == pytest.approx(402 / 1000)
    assert off_centre[0, 1] == pytest.approx(0.5 - 806 / 2000)


@pytest.mark.parametrize("name", ["graz02", "stanford-fast"])
@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (97, 33)])
@pytest.mark.parametrize("value", [0, 255])
def test_flat_images_of_any_shape_have_finite_descriptors(name, shape, value):
    features = load_config(name).features
    found = whole(np.full((*shape, 3), value, np.uint8), features)
    for descriptors, step in zip(found, features.steps, strict=True):
        assert descriptors.shape == (dimensions(features), *grid_shape(shape, step))
        assert np.isfinite(descriptors).all()


@pytest.mark.parametrize("name", ["graz02", "stanford-fast"])
@pytest.mark.parametrize("rows", [1, 5])
def test_bands_join_without_a_seam(name, rows, monkeypatch):
    features = load_config(name).features
    rgb = np.random.default_rng(0).integers(0, 256, (263, 70, 3), np.uint8)
    expected = whole(rgb, features)
    monkeypatch.setattr(dense, "_STRIP_VALUES", 0)
    monkeypatch.setattr(dense, "_STRIP_ROWS", rows)
    assert len(list(next(describe(Picture(rgb), features)))) > 10
    for found, single in zip(whole(rgb, features), expected, strict=True):
        # A loop's vectorised part and its remainder may add in different orders.
        np.testing.assert_allclose(found, single, rtol=0, atol=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_reducing_by_less_than_half_equals_opencvs_area_means(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(1, 60, 2)
    shape = int(rng.integers(height // 2, height)) + 1, int(rng.integers(width)) + 1
    rgb = rng.integers(0, 256, (height, width, 3), np.uint8)
    expected = cv2.resize(rgb.astype(np.float32), shape[::-1], interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(resize(rgb, shape), expected, atol=0.51)


def test_reducing_a_large_photo_does_not_alias():
    noise = np.random.default_rng(0).integers(0, 256, (1501, 2003, 3), np.uint8)
    assert resize(noise, (120, 160)).std() < 1.5 * noise.std() / 12.5


@pytest.mark.parametrize("name", ["graz02", "voc2007"])
def test_the_papers_configs_stay_faithful(name):
    config = load_config(name)
    assert config.features.sizes == (20, 28, 40, 56, 78, 108)
    assert config.features.steps == (4, 5, 8, 10, 15, 20)
    assert (config.codebook.word_limit, config.codebook.trees) == (500_000, 10)
    assert (config.classifier.window, config.cascade.max_loss) == (2, 0.05)


@pytest.mark.parametrize("top", [0, 3])
def test_further_bands_give_their_values_and_their_means_around(top):
    cells = np.random.default_rng(0).integers(256, size=(9, 11, 7), dtype=np.uint8)
    out = np.empty((8, 6, 11), np.float32)
    describe_bands(cells, top, out)
    planes = cells[..., 3:].transpose(2, 0, 1).astype(float)
    np.testing.assert_array_equal(out[:4], planes[:, top : top + 6])
    around = uniform_filter(planes, (1, 3, 3), mode="nearest")
    np.testing.assert_allclose(out[4:], around[:, top : top + 6], atol=0.6)


@pytest.mark.parametrize("channels", [4, 8, 13])
def test_resizing_treats_all_channels_alike(channels):
    pixels = np.random.default_rng(0).integers(256, size=(70, 90, channels), dtype=np.uint8)
    for shape in [(50, 61), (20, 30), (100, 130)]:
        np.testing.assert_allclose(
            resize(pixels, shape)[..., -3:].astype(int),
            resize(pixels[..., -3:].copy(), shape),
            atol=1,
        )
