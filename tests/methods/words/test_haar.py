import numpy as np
import pytest

from ilcseg.imaging.grid import grid_shape
from ilcseg.methods.words.features.haar import LAYOUTS, HaarImage, wavelet_reach


def responses(grey, reach):
    """dx and dy at every pixel, by adding up the pixels under each wavelet."""
    padded = np.pad(grey.astype(float), reach, mode="edge")
    squares = np.lib.stride_tricks.sliding_window_view(padded, (2 * reach,) * 2)[:-1, :-1]
    dx = squares[..., reach:].sum((2, 3)) - squares[..., :reach].sum((2, 3))
    dy = squares[..., reach:, :].sum((2, 3)) - squares[..., :reach, :].sum((2, 3))
    return dx, dy


def channels(kind, dx, dy):
    magnitude = np.hypot(dx, dy)
    if kind == "surf":
        return np.stack([dx, abs(dx), dy, abs(dy)])
    if kind == "isc":
        return magnitude[None]
    direction = np.degrees(np.arctan2(dy, dx)) % 360 / 45
    lower, rest = np.divmod(direction, 1)
    return np.stack(
        [
            magnitude * ((lower % 8 == n) * (1 - rest) + ((lower + 1) % 8 == n) * rest)
            for n in range(8)
        ]
    )


def direct(grey, kind, size, step, reach):
    planes, bins = channels(kind, *responses(grey, reach)), LAYOUTS[kind][1]
    out = np.zeros((bins * bins * len(planes), *grid_shape(grey.shape, step)))
    for row, column in np.ndindex(out.shape[1:]):
        ys, xs = (
            [max(0, index * step + (step - size) // 2 + n * size // bins) for n in range(bins + 1)]
            for index in (row, column)
        )
        sums = np.concatenate(
            [
                planes[:, ys[down] : ys[down + 1], xs[across] : xs[across + 1]].sum((1, 2))
                for down, across in np.ndindex(bins, bins)
            ]
        )
        out[:, row, column] = sums / max(abs(sums).sum(), 1e-9)
    return out


def described(grey, kind, size, step, reach):
    count, bins = LAYOUTS[kind]
    out = np.empty((count * bins**2, *grid_shape(grey.shape, step)), np.float32)
    norms = HaarImage(grey, reach + 2).describe(kind, size, step, reach, 0, out)
    return out, norms


@pytest.mark.parametrize("kind", LAYOUTS)
@pytest.mark.parametrize(
    ("shape", "size", "step"),
    [((41, 53), 20, 4), ((50, 37), 28, 5), ((70, 90), 78, 15), ((2, 30), 20, 4), ((1, 1), 8, 1)],
)
def test_descriptors_equal_direct_sums_over_pixels(kind, shape, size, step):
    grey = np.random.default_rng(size).integers(0, 256, shape, np.uint8)
    reach = wavelet_reach(size, 0.2)
    found, _ = described(grey, kind, size, step, reach)
    np.testing.assert_allclose(found, direct(grey, kind, size, step, reach), atol=2e-5)


@pytest.mark.parametrize("kind", LAYOUTS)
def test_the_strongest_stripes_do_not_overflow_the_largest_descriptor(kind):
    grey = np.tile(np.repeat(np.uint8([0, 255]), 26), (260, 5))
    found, _ = described(grey, kind, 256, 120, 26)
    np.testing.assert_allclose(found, direct(grey, kind, 256, 120, 26), atol=1e-4)


def test_sums_stay_exact_where_the_integral_image_wraps():
    rng = np.random.default_rng(0)
    grey = rng.integers(230, 256, (3000, 3200), np.uint8)
    whole, _ = described(grey, "isc", 40, 40, 4)
    corner, _ = described(np.ascontiguousarray(grey[-200:, -200:]), "isc", 40, 40, 4)
    np.testing.assert_array_equal(whole[:, -3:, -3:], corner[:, -3:, -3:])


def test_the_norm_is_in_grey_levels():
    ramp = np.tile(np.arange(0, 180, 3, dtype=np.uint8), (60, 1))
    _, norms = described(ramp, "isc", 20, 4, 2)
    assert norms[7, 7] == pytest.approx(6)  # The wavelet's halves are two pixels apart.


def test_the_papers_wavelets():
    sides = [2 * wavelet_reach(size, 0.2) for size in (20, 28, 40, 56, 78, 108)]
    assert sides == [4, 6, 8, 12, 16, 22]
